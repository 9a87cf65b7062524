"""Plots in one style, turned into images that a page can hold."""

import io
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
GREY, INK = "#8a94a0", "#1c2530"

_WIDTH_IN = 3.7
"""A phone's screen. Each panel is an image of its own, so that a page can stack them or set them side by side."""
_LEGEND_ROW_IN = 0.2
_SHORT_LABEL = 18
"""Two such fit side by side."""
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
    "font.size": 9.5,
    "grid.color": "#eaedf1",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    # Without a salt the ids inside an image are random, and equal reports would differ.
    "svg.hashsalt": "whenwhere",
    "text.color": INK,
}


@dataclass(frozen=True)
class Panel:
    title: str
    svg: bytes = field(repr=False)

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self.svg).decode()


@dataclass
class Chart:
    caption: str
    axes: list[Axes] = field(repr=False)
    panels: list[Panel] = field(default_factory=list)


@contextmanager
def chart(caption: str, panels: int = 1, height_in: float = 2.8) -> Iterator[Chart]:
    """Draw on `.axes` inside the block; `.panels` is set on leaving it. Give dense plots `rasterized=True`.

    Whatever has a label goes into a legend under its panel, where nothing is drawn.

    >>> with chart("A line.") as line:
    ...     _ = line.axes[0].plot([1, 2], [3, 4])
    >>> b"<svg" in line.panels[0].svg
    True
    """
    with matplotlib.style.context(["default", _STYLE]):
        figures = [Figure(figsize=(_WIDTH_IN, height_in), layout="constrained") for _ in range(panels)]
        drawn = Chart(caption, [figure.add_subplot() for figure in figures])
        yield drawn
        drawn.panels = list(map(_panel, figures))


def log_scale(axes: Axes) -> None:
    """With plain numbers: an exponent is too small to read on a phone."""
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set(major_formatter=StrMethodFormatter("{x:,.10g}"), minor_formatter=NullFormatter())


def _panel(figure: Figure) -> Panel:
    (axes,), image = figure.axes, io.BytesIO()
    if labels := axes.get_legend_handles_labels()[1]:
        columns = 2 if max(map(len, labels)) <= _SHORT_LABEL else 1
        figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_IN * ceil(len(labels) / columns))
        figure.legend(loc="outside lower center", ncols=columns)
    figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return Panel(axes.get_title("left"), image.getvalue())
