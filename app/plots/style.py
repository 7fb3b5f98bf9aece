"""Gives every figure one look, which is fit for a paper and safe for colour-blind readers."""

import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from qosdx.terminal import plain

# These colours are from the palette of Okabe and Ito.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#7F7F7F"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, "#000000")
WIDTH_IN = 8.0  # A figure is this many inches wide.
# Matplotlib warns in these words when its font lacks a character.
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
    """Return a drawing function that uses our style, and leaves the user's settings alone."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return wrapper


def label(name: object, most: int = 32) -> str:
    """Return a user's name as it is safe to draw, cut to at most `most` characters.

    Dollar signs are escaped, since matplotlib would read the text between two as mathematics.
    """
    text = plain(name).replace("\n", " ")
    if len(text) > most:
        text = f"{text[: most - 1]}\u2026"
    if text.startswith("_"):  # A legend skips labels that start with an underscore.
        text = f" {text}"
    return text.replace("$", r"\$")


def save(figure: Figure, path: Path) -> bool:
    """Write a figure as SVG or PDF, by the path's suffix.

    The file has no date, so equal figures give equal files.

    Returns:
        Whether the font has every character. If it does not, an SVG file keeps its text as text, so
        that the viewer can draw it with another font.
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
