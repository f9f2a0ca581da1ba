"""How well the methods do: resampling, baselines, simulations and gene-set cohesion."""
