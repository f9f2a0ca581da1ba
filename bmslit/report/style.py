"""One look for every figure and listing, in the chapters and the report."""

import inspect
from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from IPython.display import Code, display
from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
BLUE, RED, GREEN = COLORS[:3]
GREY = "#9AA3AB"


def use_style() -> None:
    """Set the shared style for all later figures."""
    rc = {
        "figure.figsize": (6.4, 3.6),
        "figure.dpi": 110,
        "figure.constrained_layout.use": True,
    }
    rc |= {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    sns.set_theme(
        context="paper",
        style="ticks",
        palette=COLORS,
        font="DejaVu Sans",
        font_scale=1.05,
        rc=rc,
    )


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new figure."""
    return plt.subplots()[1] if ax is None else ax


def plain(name: object, width: int = 32) -> str:
    """A user's name as a plot label: shortened in the middle, and with no `$` read as
    maths.
    """
    text = " ".join(str(name).split())
    if len(text) > width:
        text = f"{text[: width - 9]}…{text[-8:]}"
    return text.replace("$", r"\$")


def show_source(*functions: Any) -> None:
    """Show the library's own source, so that a chapter never holds a copy that can go
    stale.
    """
    listing = "\n".join(
        inspect.getsource(inspect.unwrap(function)) for function in functions
    )
    display(Code(inspect.cleandoc("\n" + listing), language="python"))
