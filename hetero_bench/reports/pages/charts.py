"""All charts have one style, in which series differ in shape as well as in colour."""

import io
import logging
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel: TypeAlias = "Axes"  # only a name, since Matplotlib is imported when a chart is first saved

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^DvPX<>h*"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a user's name may hold dollar signs
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # journals refuse the default Type 3
}
DOTS_PER_INCH = 130


@dataclass(frozen=True, eq=False)
class Chart:
    """`draw` gets `panels` axes, in rows of `across`. Labelled series go into one legend below them."""

    name: str  # of its files
    caption: str
    numbers: pd.DataFrame
    draw: Callable[[list[Panel]], None]
    panels: int = 1
    across: int = 3
    panel_inches: tuple[float, float] = (3.4, 2.7)

    @cached_property
    def png(self) -> bytes:
        return self._saved("png")

    @cached_property
    def pdf(self) -> bytes:
        return self._saved("pdf", metadata={"CreationDate": None})

    def _saved(self, kind: str, **options: Any) -> bytes:
        for library in ("matplotlib", "fontTools"):  # Hydra's logging would print their chatter
            logging.getLogger(library).setLevel(logging.ERROR)
        import matplotlib

        file = io.BytesIO()
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self._figure.savefig(file, format=kind, dpi=DOTS_PER_INCH, **options)
            self._figure.set_layout_engine("none")  # it is the slow part, and holds for the other format
        return file.getvalue()

    @cached_property
    def _figure(self) -> "Figure":
        from matplotlib.figure import Figure

        across, (width, height) = min(self.across, self.panels), self.panel_inches
        down, total_width = math.ceil(self.panels / across), max(6.0, width * across)
        figure = Figure(figsize=(total_width, height * down + 0.5), layout="constrained")
        self.draw([figure.add_subplot(down, across, index + 1) for index in range(self.panels)])
        legend: dict[str, Any] = {}
        for axes in figure.axes:
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        if legend:
            fitting = max(1, int(total_width / (0.6 + 0.075 * max(map(len, legend)))))
            figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=min(len(legend), fitting))
        return figure


def series(index: int, **more: Any) -> dict[str, Any]:
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)], **more}


def second_axis(axes: Panel, label: str) -> Panel:
    twin = axes.twinx()
    twin.set_ylabel(label)
    twin.grid(False)
    twin.spines["right"].set_visible(True)
    return twin


def shorten(name: str, letters: int = 32) -> str:
    """A long name would squeeze the axes to nothing. The CSV file has it whole."""
    return name if len(name) <= letters else f"{name[: letters // 2]}…{name[-(letters // 2 - 1) :]}"
