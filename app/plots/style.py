"""One look for every figure: fit for a paper, and safe for colour-blind readers."""

import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from qosdx.terminal import plain

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#7F7F7F"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, "#000000")
WIDTH_IN = 8.0
_NO_GLYPH = "Glyph .* missing from|Matplotlib currently does not support"

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    "svg.hashsalt": "qosdx",
}

P = ParamSpec("P")


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in our style, leaving the user's matplotlib settings alone."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return wrapper


def label(name: object, most: int = 32) -> str:
    """A user's name, shortened and safe to draw: dollar signs do not start mathematics."""
    text = plain(name).replace("\n", " ")
    text = text if len(text) <= most else f"{text[: most - 1]}\u2026"
    # A legend skips labels that start with an underscore.
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def save(figure: Figure, path: Path) -> bool:
    """Write SVG or PDF, by the suffix, without a date: equal figures give equal files.

    Returns whether the font has every character. If not, an SVG leaves its text to the viewer.
    """
    undated = {"CreationDate": None} if path.suffix == ".pdf" else {"Date": None}
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("error", _NO_GLYPH)
        try:
            figure.savefig(path, metadata=undated)
        except UserWarning:
            warnings.filterwarnings("ignore", _NO_GLYPH)
            mpl.rcParams["svg.fonttype"] = "none"
            figure.savefig(path, metadata=undated)
            return False
    return True
