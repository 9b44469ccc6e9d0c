"""The figures' style and layout, and rendering them. matplotlib is imported only when a figure is drawn.

Margins are worked out from the labels' lengths: matplotlib's own layout engines would triple the time a figure takes.
"""

from __future__ import annotations

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from neatmp.eval.text import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH_IN = 7.0  # both columns of a paper
ROW_IN = 0.17  # a line of labels
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then darker ones.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933"),
    *("#882255", "#44aa99", "#661100", "#aa4499", "#117733", "#ddcc77", "#6699cc", "#000000"),
)
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8c959f"

_CHARACTER_IN = 0.068
_MAX_LABEL = 30
_FALLBACK_FONTS = ("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS")
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "text.parse_math": False,  # a name with dollar signs is a name
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "axes.titlesize": 8,
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # a fixed place saves measuring every tick label
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "grid.color": "#e6e9ed",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
}


def render(draw: Callable[[], Figure], name: str) -> tuple[str, bytes]:
    """An <svg> element and a PDF file. The same figure gives the same bytes, whatever the user's matplotlibrc."""
    from matplotlib import font_manager, style

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(font for font in _FALLBACK_FONTS if font in installed)]
    svg, pdf = io.StringIO(), io.BytesIO()
    with style.context(["default", _STYLE | {"font.family": fonts, "svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return _compact(svg.getvalue()), pdf.getvalue()


def _compact(svg: str) -> str:
    """Without the prologue, the groups' ids (the same in every figure), indentation and needless digits."""

    def tag(match: re.Match[str]) -> str:
        text = re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d{3,}", r"\1", match[0]))
        return re.sub(r"'DejaVu Sans'[^;\"]*", "'DejaVu Sans', Verdana, sans-serif", text)

    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    return re.sub(r"<(?:path|use|text|rect) [^>]*>", tag, re.sub(r">\n\s*<", "><", svg))


def labels(names: Sequence[str], limit: int = _MAX_LABEL) -> list[str]:
    """Names that fit a figure. Those that are the same once shortened are numbered by their place."""
    short = [printable(name) for name in names]
    head = limit // 3
    short = [name if len(name) <= limit else f"{name[:head]}…{name[head + 1 - limit :]}" for name in short]
    counts = Counter(short)
    return [name if counts[name] == 1 else f"{name} ({place})" for place, name in enumerate(short, 1)]


def width_in(texts: Sequence[str]) -> float:
    return _CHARACTER_IN * max(map(cell_len, texts), default=0) + 0.15


def panels(
    count: int,
    columns: int,
    height_in: float,
    *,
    left_in: float = 0.6,
    right_in: float = 0.15,
    below_in: float = 0.4,
    above_in: float = 0.22,
    between_in: float = 0.2,
    legend: Sequence[str] = (),
) -> tuple[Figure, list[Axes]]:
    """Panels in rows, each with room above and below it, under the room that `add_legend` needs for these names."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    columns = min(columns, count)
    legend_in = 0.08 + ROW_IN * -(-len(legend) // _legend_columns(legend)) if legend else 0
    step_in = above_in + height_in + below_in
    total_in = legend_in + step_in * -(-count // columns)
    each_in = (WIDTH_IN - left_in - right_in - between_in * (columns - 1)) / columns
    figure = Figure(figsize=(WIDTH_IN, total_in))
    made = []
    for index in range(count):
        row, column = divmod(index, columns)
        x_in, y_in = left_in + column * (each_in + between_in), total_in - legend_in - (row + 1) * step_in + below_in
        axes = figure.add_axes((x_in / WIDTH_IN, y_in / total_in, each_in / WIDTH_IN, height_in / total_in))
        axes.xaxis.set_major_locator(MaxNLocator(max(3, round(each_in * 1.6)), steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(max(3, round(height_in * 3)), steps=[1, 2, 5, 10]))
        made.append(axes)
    return figure, made


def add_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    spaced = [f" {name}" for name in names]  # matplotlib hides a name that starts with an underscore
    figure.legend(handles, spaced, loc="upper center", ncols=_legend_columns(names), handletextpad=0.3, borderpad=0)


def name_rows(axes: Axes, names: Sequence[str], shown: bool = True) -> None:
    """Make the vertical axis a list, from the top down."""
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_yticks(range(len(names)) if shown else [], names if shown else [], fontsize=8)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _legend_columns(names: Sequence[str]) -> int:
    return max(1, min(len(names), int(WIDTH_IN / (width_in(names) + 0.45))))
