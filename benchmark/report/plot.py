"""ROC curves on a logarithmic FPR axis: a panel per dataset and detector, a curve per attack."""

import io
import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

lazy import matplotlib
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import FuncFormatter, NullLocator

from ..errors import UserError
from ..metrics.rates import roc
from ..results.cell import Cell
from ..storage.files import write_atomic
from ..storage.hashes import digest
from .labels import Labelled, label, on_machine_texts
from .rows import fprs

_COLUMNS = 4
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d"]
_FINE = (0.05, 0.2)
_TICKS = (1e-5, 1e-4, 1e-3, 0.01, *_FINE, 1)
_LINES = ["-", "--", ":", "-."]


def _stamp(items: Sequence[Labelled]) -> str:
    """A hash of all that a plot shows, and of the code that draws it."""
    curves = [
        [i.dataset, i.attack, i.detector, fprs([i.cell]), len(i.cell.samples.raw.human)]
        + [axis.tolist() for axis in roc(i.cell.samples.raw)]
        for i in items
    ]
    return digest([curves, Path(__file__).read_text(encoding="utf-8")])


def plot_roc(cells: Sequence[Cell], path: Path) -> None:
    """A PNG file that already shows these curves is left as it is."""
    if path.suffix not in (".png", ".svg", ".pdf"):
        raise UserError(f"a plot is saved as .png, .svg or .pdf, not {path.name}")
    stamp = _stamp(items := label(on_machine_texts(cells) or cells))
    with suppress(OSError):
        if stamp.encode() in path.read_bytes():
            return
    panels = list(dict.fromkeys((item.dataset, item.detector) for item in items))
    attacks = list(dict.fromkeys(item.attack for item in items if not item.baseline))
    columns = min(_COLUMNS, len(panels))
    rows = math.ceil(len(panels) / columns)
    legend = 0.15 + 0.25 * math.ceil((len(attacks) + 1) / columns)
    width, height = 0.4 + 3.3 * columns, 3.2 * rows + legend
    # Names are text, so a dollar sign in one starts no formula.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure(figsize=(width, height))
        figure.subplots_adjust(
            0.65 / width, (legend + 0.5) / height, 1 - 0.25 / width, 1 - 0.5 / height, 0.2, 0.45
        )
        curves = {}
        for number, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, number + 1)
            shown = [item for item in items if (item.dataset, item.detector) == panel]
            left = 0.5 / shown[0].cell.summary.dataset.n_human
            for item in shown:
                x, y = roc(item.cell.samples.raw)
                i = attacks.index(item.attack) if item.attack in attacks else None
                style = ("#222222", "-") if i is None else (COLOURS[i % 7], _LINES[i // 7 % 4])
                (curves[item.attack],) = axes.step(
                    x.clip(left), y, where="post", color=style[0], ls=style[1]
                )
            for fpr in fprs(cells):
                axes.axvline(fpr, color="#bbbbbb", lw=0.8, ls=":", zorder=0)
            title = textwrap.fill(f"{panel[1]} on {panel[0]}", 42)
            axes.set(xscale="log", xlim=(left, 1), ylim=(-0.02, 1.02))
            axes.set(title=title, xlabel="False-positive rate")
            axes.set_ylabel("True-positive rate" if number % columns == 0 else "")
            axes.set_xticks([x for x in _TICKS if left <= x and (left > 1e-3 or x not in _FINE)])
            axes.xaxis.set_minor_locator(NullLocator())
            for axis in axes.xaxis, axes.yaxis:
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
            axes.spines[["top", "right"]].set_visible(False)
        lines, across = list(curves.values()), max(columns, 2)
        figure.legend(lines, list(curves), loc="lower center", ncols=across, frameon=False)
        image = io.BytesIO()
        metadata = {"Comment": stamp} if path.suffix == ".png" else {"Creator": "detectbench"}
        figure.savefig(image, format=path.suffix[1:], dpi=130, metadata=metadata)
    write_atomic(path, image.getvalue())
