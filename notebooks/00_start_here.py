# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 0. Start here
#
# You have measured many proteins or genes in a few groups of people. Which few tell the groups apart, and how
# sure can you be? This book derives two Bayesian answers, equation by equation, beside the code that bmslit
# runs:
#
# - **Dridi et al. (2017)**, *Bayesian inference for biomarker discovery in proteomics: an analytic solution*,
#   EURASIP Journal on Bioinformatics and Systems Biology 2017:9,
#   [doi:10.1186/s13637-017-0062-4](https://doi.org/10.1186/s13637-017-0062-4). It gives an exact probability
#   to every **panel**, that is, every set of proteins that might be the markers.
# - **Madahian, Deng and Homayouni (2014)**, Open Journal of Statistics 4(7),
#   [doi:10.4236/ojs.2014.47049](https://doi.org/10.4236/ojs.2014.47049). It fits a sparse probit model to
#   disease stages that come in order.
#
# It is for a reader who knows Bayes' rule, the multivariate Gaussian and some NumPy, and has the papers at
# hand. Every result is checked by an `assert` against an independent calculation, so a chapter that runs is
# a chapter whose claims held. If you only want an answer for your own table, run `bmslit report` instead.

# %% tags=["parameters"]
example = "alzheimer"
save = None  # a file for the figure

# %% [markdown]
# ## A result in five cells
#
# Craig-Schapiro et al. (2011) measured proteins in the spinal fluid of people with and without early
# cognitive impairment.

# %%
import matplotlib.pyplot as plt

import bmslit
from bmslit.report import plots
from bmslit.report.style import use_style

use_style()
study = bmslit.load_example(example)
print(study)

# %% [markdown]
# With 127 proteins there are $2^{127}$ possible panels. `PanelSelector` weighs them all against each other,
# by listing them when it can and by sampling when it cannot. Its default model is the variant of Dridi et
# al.'s that [chapter 6](06_conditional_model.ipynb) derives. A protein's **inclusion probability** is the
# total probability of the panels that hold it.

# %%
panel = bmslit.PanelSelector().fit(study.X, study.y)
print(
    f"{panel.search_} search; nearly certain:",
    sorted(study.X.columns[panel.inclusion_ > 0.95]),
)

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9.6, 3.4), width_ratios=[1, 1.2])
plots.inclusion(panel, most=12, ax=left)
plots.panel_grid(panel, most=8, ax=right)
if save:
    plt.savefig(save)
plt.show()

# %% [markdown]
# On the left are the inclusion probabilities, and on the right the eight most probable panels, one to a
# column. The recommended panel, in orange, is part of all eight. The other places are contested, and no panel
# has even a 1% chance of being exactly right. A single list of markers would hide that.
#
# How well would it predict for new people? We repeat the whole analysis on four fifths of the study at a
# time, and predict the fifth that it has not seen. The score is the **AUC**, the chance that an impaired
# person is ranked above a control: 0.5 is guessing, and 1 is perfect.

# %%
validation = bmslit.cross_validate(bmslit.Analysis(study), repeats=1)
scores = validation.scores
assert scores["auc_low"].min() > 0.5
print(scores["auc"].map("AUC about {:.1f}".format).to_string())

# %% [markdown]
# Last, the test that every selection method should face: shuffle the labels, and see that it finds nothing.

# %%
shuffled = study.y.sample(frac=1, random_state=0).to_numpy()
verdict = bmslit.PanelSelector().fit(study.X, shuffled).verdict_
assert verdict == "no marker"
print(verdict)

# %% [markdown]
# ## The chapters
#
# Chapters 1 to 6 are about panels, and 7 to 9 about stages. Either part can be read alone.
#
# | Chapter | Question |
# |---|---|
# | [1. Moments](01_empirical_moments.ipynb) | What is the model, and what does it need from the data? |
# | [2. The prior](02_normal_wishart.ipynb) | How do unknown means and covariances integrate out? |
# | [3. Partitions](03_partition_evidence.ipynb) | How probable is each panel, and how do we visit them all? |
# | [4. Noise](04_noise_and_matrix_t.ipynb) | What changes when the measurements are noisy? |
# | [5. The simulation study](05_simulation_study.ipynb) | Do the paper's tables come out again? |
# | [6. The default](06_conditional_model.ipynb) | Where does the paper's model break, and what mends it? |
# | [7. The ordinal probit](07_ordinal_probit.ipynb) | How do genes explain stages that come in order? |
# | [8. Gibbs sampling](08_gibbs_conditionals.ipynb) | How do we sample that posterior, correctly and fast? |
# | [9. Honest validation](09_honest_validation.ipynb) | How accurate is it, once nothing leaks? |
#
# ## From the papers to the code
#
# | Dridi et al. | What | Chapter | In `bmslit.panel` |
# |---|---|---|---|
# | (1)–(4) | the model and its likelihood | 1 | |
# | (5), (22) | the likelihood from moments | 1 | `moments.Moments.log_likelihood` |
# | (23), (24) | the Normal-Wishart density and its constant | 2 | `conjugacy.Hyper.log_normaliser` |
# | (9) | the evidence of one block | 2 | `conjugacy.Hyper.log_evidence` |
# | (18)–(21) | a prior from its moments | 2 | `conjugacy.NormalWishart.from_moments` |
# | (6), (8), (10) | the evidence of a partition | 3 | `partition.log_evidence` |
# | (7) | the posterior over partitions | 3 | `exact.exact_search` |
# | (11)–(16) | noise, the matrix t, and two approximations | 4 | `noisy.gaussian` |
# | (17) | the noisy evidence | 4 | `noisy.log_evidence` |
#
# | Madahian et al. | What | Chapter | In `bmslit.ordinal` |
# |---|---|---|---|
# | (1)–(3) | latent values, cutpoints and the likelihood | 7 | `conditionals.log_likelihood` |
# | (4)–(6) | the Laplace prior as a scale mixture | 7 | `conditionals.Prior` |
# | (7) | the latent values' conditional | 8 | `conditionals.draw_latent` |
# | (8) | the coefficients' conditional | 8 | `conditionals.draw_coef` |
# | (9) | the variances' conditional | 8 | `conditionals.draw_variance` |
# | (10) | the cutpoints' conditional | 8 | `conditionals.draw_cutpoints` |
#
# ## Notation
#
# Equations keep the papers' numbers, and each chapter defines its symbols where they first appear. In
# chapters 1 to 5 a Gaussian is written with its precision, as in Dridi et al., and from chapter 6 on with its
# covariance.
#
# | Panels | Meaning | Stages | Meaning |
# |---|---|---|---|
# | $N$, $P$ | samples, proteins | $n$, $p$ | samples, genes |
# | $x$ | one sample's proteins | $w_i$ | one sample's genes |
# | $\delta$, $A$ | a partition; its markers, the panel | $y_i$, $K$ | a stage; how many there are |
# | $\mathcal{H}$, $\mathcal{P}$, $\mathcal{C}$ | healthy, pathological, common | $l_i$ | a latent value |
# | $m$, $\Gamma$ | a mean and a precision | $\gamma_k$ | a cutpoint |
# | $\mu$, $\eta$ | the prior's mean, and its weight | $\theta_j$, $\tau_j$ | a coefficient, its variance |
# | $\Psi$, $\nu$ | the prior's scatter, and its weight | $r$ | the Laplace rate |
#
# In the code, a **feature** is any measured column, protein or gene, and a **marker** is one that belongs in
# the panel.
