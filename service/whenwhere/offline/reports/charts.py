"""Plots in one style, turned into images that a page can hold."""

import io
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
GREY, INK = "#8a94a0", "#1c2530"

_WIDTH_IN = 9.6
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=[BLUE, RED, GREEN, ORANGE, PINK, SKY, GREY, INK]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "font.size": 9,
    "grid.color": "#eaedf1",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
    # Without a salt the ids inside an image are random, and equal reports would differ.
    "svg.hashsalt": "whenwhere",
    "text.color": INK,
}


@dataclass
class Chart:
    caption: str
    axes: list[Axes] = field(repr=False)
    svg: bytes = field(default=b"", repr=False)

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self.svg).decode()


@contextmanager
def chart(caption: str, columns: int = 1, rows: int = 1, height_in: float = 3.6) -> Iterator[Chart]:
    """Draw on `.axes` inside the block; `.svg` is set on leaving it. Give dense plots `rasterized=True`.

    >>> with chart("A line.") as line:
    ...     _ = line.axes[0].plot([1, 2], [3, 4])
    >>> b"<svg" in line.svg
    True
    """
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(_WIDTH_IN, height_in), layout="constrained")
        drawn = Chart(caption, list(figure.subplots(rows, columns, squeeze=False).flat))
        yield drawn
        image = io.BytesIO()
        figure.savefig(image, format="svg", dpi=160, metadata={"Date": None})
    drawn.svg = image.getvalue()
