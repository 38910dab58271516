"""The report's tables. The main one is laid out like Table 1 of the CoPA paper."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any

from ..metrics.measures import held_out, percent
from ..metrics.rates import humans_needed
from ..results.cell import Cell
from ..results.summary import Rate, Summary
from .compare import best
from .labels import Labelled, label, on_machine_texts
from .render import Best, Table
from .rows import fprs

Grid = dict[tuple[str, str], dict[str, Cell]]
_MOST_COLUMNS = 8  # With more detectors than the paper has, a table is turned on its side.
_SUFFIX = "at {}% FPR, in %, with 95% intervals"
_FLOOR = "Floor is what word length and punctuation alone catch. A detector has to beat it."


def _floor(summary: Summary, name: str) -> str:
    return f"{100 * summary.floor[name]:.2f}" if name in summary.floor else "-"


def _rate(value: float, low: float, high: float) -> tuple[str, str]:
    return f"{100 * value:.2f}", f" [{100 * low:.0f}–{100 * high:.0f}]"


def _metric(metrics: dict[str, Any], name: str) -> tuple[str, str]:
    return _rate(metrics[name], metrics[f"{name}_low"], metrics[f"{name}_high"])


def _grid(items: Sequence[Labelled]) -> Grid:
    grid: Grid = {}
    for item in items:
        grid.setdefault((item.dataset, item.attack), {})[item.detector] = item.cell
    datasets = list(dict.fromkeys(dataset for dataset, _ in grid))
    return dict(sorted(grid.items(), key=lambda entry: datasets.index(entry[0][0])))


def _first(row: dict[str, Cell]) -> Summary:
    return next(iter(row.values())).summary


def _values(
    row: dict[str, Cell], name: str, fpr: float | None, kind: str | None
) -> tuple[dict[str, str | Best], str]:
    """Each detector's figure, and their mean. A control is neither the best nor in the mean."""
    unresolved = f"unresolved_{'by_domain_' * ('by_domain' in name)}at_{percent(fpr or 0)}"
    known = {d: cell for d, cell in row.items() if not cell.metrics.get(unresolved)}
    rivals = {d: cell for d, cell in known.items() if not cell.summary.detector.control}
    top = (
        dict(zip(rivals, best([*rivals.values()], fpr, kind), strict=True)) if fpr and kind else {}
    )
    values: dict[str, str | Best] = dict.fromkeys(row, "unresolved")
    for detector, cell in known.items():
        value, rest = _metric(cell.metrics, name)
        rest += "†" * cell.summary.queried
        values[detector] = Best(value, rest) if top.get(detector) else value + rest
    figures = [cell.metrics[name] for cell in rivals.values()]
    return values, f"{100 * fmean(figures):.2f}" if figures and len(known) == len(row) else "-"


def _has(cell: Cell, name: str) -> bool:
    """Whether a metric was measured, even if it then proved to be unresolved."""
    return name in cell.metrics or name.replace("tpr", "unresolved", 1) in cell.metrics


def _wide(
    title: str, grid: Grid, name: str, fpr: float | None = None, kind: str | None = None
) -> Table:
    """A row per dataset and attack, and a column per detector. `kind` is the sample to bold by."""
    detectors = list(dict.fromkeys(d for row in grid.values() for d in row))
    rows: list[list[str | Best]] = []
    floors = any(name in _first(row).floor for row in grid.values())
    for (dataset, attack), row in grid.items():
        if cells := {d: cell for d, cell in row.items() if _has(cell, name)}:
            values, mean = _values(cells, name, fpr, kind)
            quality = _first(row).quality
            share = (quality.valid if kind == "gated" else quality.similar).value
            kept = "-" if quality.unchanged == 1 else f"{100 * share:.2f}"
            mean = mean if len(cells) == len(detectors) else "-"
            rows.append([dataset, attack, kept, *(values.get(d, "-") for d in detectors), mean])
            rows[-1] += [_floor(_first(row), name)] * floors
    shown = [cell for row in grid.values() for cell in row.values()]
    applies = {
        "Marked: the best detector, and those that cannot be told from it.": any(
            isinstance(value, Best) for row in rows for value in row
        ),
        "†: the attack queried this detector.": any(cell.summary.queried for cell in shown),
        "Controls are left out of the best and the average.": any(
            cell.summary.detector.control for cell in shown
        ),
        _FLOOR: floors,
    }
    notes = [note for note, holds in applies.items() if holds]
    header = ["Dataset", "Attack", "Valid" if kind == "gated" else "Sim", *detectors, "Avg."]
    header += ["Floor"] * floors
    if len(detectors) > max(_MOST_COLUMNS, len(rows)):
        first, *rest = zip(header, *rows, strict=True)
        return Table(title, [*map(str, first)], rest, 1, notes)
    return Table(title, header, rows, 2, notes)


def _partial(cells: Sequence[Cell]) -> bool:
    """Whether some attack covers only some of the machine texts."""
    return any(cell.summary.dataset.n_uncovered for cell in cells)


def _drop_table(cells: Sequence[Cell], fpr: float) -> Table:
    at, rows = f"at_{percent(fpr)}", []
    floors = any(cell.summary.floor for cell in cells)
    for item in label(cells):
        metrics, summary = item.cell.metrics, item.cell.summary
        if f"drop_{at}" in metrics and not metrics[f"unresolved_{at}"]:
            clean, gated = ("".join(_metric(metrics, f"tpr_{n}_{at}")) for n in ("clean", "gated"))
            value, low, high = (100 * metrics[f"drop_{at}{end}"] for end in ("", "_low", "_high"))
            drop = f"{value:z.1f} [{low:z.0f}, {high:z.0f}]"
            after = [f"{100 * summary.quality.valid.value:.1f}", gated, drop]
            rows.append([item.dataset, item.attack, item.detector, str(summary.dataset.n_machine)])
            rows[-1] += [clean, *(["-"] * 3 if item.baseline else after)]
            rows[-1] += [_floor(summary, f"tpr_gated_{at}")] * floors
    header = ["Texts", "Unattacked", "Valid", "Attacked", "Drop", *["Floor"] * floors]
    notes = [
        "Each attack covers its own documents, so compare it with Unattacked in its row, and not "
        "with another row.",
        "An invalid rewrite earns nothing. All the human texts set the one threshold.",
        *[_FLOOR] * floors,
    ]
    title = f"TPR before and after each attack {_SUFFIX.format(percent(fpr))}"
    return _long(title, header, rows, notes)


def _apart_table(cells: Sequence[Cell], fpr: float) -> Table:
    at = f"at_{percent(fpr)}"
    rows: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    sizes: dict[tuple[str, str], int] = defaultdict(int)
    items = [i for i in label(cells) if not i.cell.metrics.get(f"unresolved_{at}", True)]
    detectors = list(dict.fromkeys(i.detector for i in items if f"apart_{at}" in i.cell.metrics))
    for item in items:
        for group, figures in item.cell.metrics.get(f"apart_{at}", {}).items():
            name = item.attack if item.cell.summary.attack.rewrites_humans else group
            rows[key := (item.dataset, name)][item.detector] = "".join(_metric(figures, "fpr"))
            sizes[key] = max(sizes[key], figures["n"])
    title = f"Other texts by people that are flagged {_SUFFIX.format(percent(fpr))}"
    body = [[*k, str(sizes[k]), *(row.get(d, "-") for d in detectors)] for k, row in rows.items()]
    note = "These texts have no part in the threshold."
    return Table(title, ["Dataset", "Group", "Texts", *detectors], body, 2, [note])


def _gated(cells: Sequence[Cell]) -> bool:
    return any(cell.summary.quality.invalid for cell in cells)


def _tpr_table(grid: Grid, fpr: float, gated: bool) -> Table:
    title = "Gated TPR (an invalid rewrite earns nothing)" if gated else "TPR"
    name, kind = ("tpr_gated", "gated") if gated else ("tpr", "raw")
    at = percent(fpr)
    return _wide(f"{title} {_SUFFIX.format(at)}", grid, f"{name}_at_{at}", fpr, kind)


def _rate_tables(grid: Grid, cells: Sequence[Cell], fpr: float) -> Iterator[Table]:
    at = f"at_{percent(fpr)}"
    measured = [cell.metrics for cell in cells if f"tpr_{at}" in cell.metrics]
    if all(metrics[f"unresolved_{at}"] for metrics in measured):
        return
    suffix = _SUFFIX.format(percent(fpr))
    yield _tpr_table(grid, fpr, gated=False)
    if _gated(cells):
        yield _tpr_table(grid, fpr, gated=True)
    cut = {
        key: row
        for key, row in grid.items()
        if _first(row).protocol == "matched" and _first(row).quality.unchanged < 1
    }
    if cut:
        title = f"Baseline TPR of the originals, cut as for each attack, {suffix}"
        yield _wide(title, cut, f"tpr_clean_{at}", fpr)
    # Attacks that cover different domains have no pooled figure in common.
    if any(f"tpr_by_domain_{at}" in metrics for metrics in measured) and not _partial(cells):
        yield _wide(f"TPR with a threshold per domain {suffix}", grid, f"tpr_by_domain_{at}", fpr)


def _quality(grid: Grid) -> Table:
    def number(spec: str, scale: int = 1) -> Callable[[Any], str]:
        return lambda value: "-" if value is None else format(scale * value, spec)

    def interval(value: Rate) -> str:
        return "".join(_rate(*value))

    columns = {
        "Sim": ("similar", interval),
        "Valid": ("valid", interval),
        "Length": ("length_ratio", number(".2f")),
        "Perplexity": ("perplexity", number(".1f")),
        "Before": ("original_perplexity", number(".1f")),
        "Unchanged": ("unchanged", number(".1f", 100)),
        "Cut off": ("cut_off", number(".1f", 100)),
        "Tries": ("tries", number(".1f")),
        "Queries": ("queries", number(".0f")),
        "Fluency": ("fluency", number(".2f")),
        "Consistency": ("consistency", number(".2f")),
        "s/text": ("seconds_per_text", number(".2f")),
    }
    qualities = {
        key: _first(row).quality for key, row in grid.items() if not _first(row).attack.baseline
    }
    for optional in "Queries", "Fluency", "Consistency":
        if not any(getattr(quality, columns[optional][0]) for quality in qualities.values()):
            del columns[optional]
    rows = [
        [*key, *(show(getattr(quality, name)) for name, show in columns.values())]
        for key, quality in qualities.items()
    ]
    note = (
        "Sim is the share that keeps the meaning. Length (a ratio) and perplexity, after and "
        "before, are medians."
    )
    return Table(
        "Quality of the rewrites, shares in %", ["Dataset", "Attack", *columns], rows, 2, [note]
    )


def tables(cells: Sequence[Cell]) -> list[Table]:
    grid = _grid(label(attacked := on_machine_texts(cells)))
    shown = [_drop_table(attacked, fpr) for fpr in fprs(cells)[:1] if _partial(cells)]
    for fpr in fprs(cells):
        shown += [*_rate_tables(grid, attacked, fpr), _apart_table(cells, fpr)]
    shown += [_auroc_table(grid), _quality(_grid(label(cells)))]
    return [table for table in shown if table.rows]


def _auroc_table(grid: Grid) -> Table:
    return _wide("AUROC, in %, with 95% intervals", grid, "auroc")


def leading(cells: Sequence[Cell], fpr: float) -> list[Table]:
    """The one table that says most. An attack on human texts has its own."""
    if not any(cell.samples.resolves(fpr) for cell in cells):
        return [_auroc_table(_grid(label(cells)))]
    attacked = on_machine_texts(cells)
    if _partial(cells):
        shown = [_drop_table(attacked, fpr)]
    else:
        shown = [_tpr_table(_grid(label(attacked)), fpr, _gated(attacked))]
    if len(attacked) < len(cells):
        shown.append(_apart_table(cells, fpr))
    return shown


def _long(title: str, header: list[str], rows: list[list[str]], notes: Sequence[str] = ()) -> Table:
    return Table(title, ["Dataset", "Attack", "Detector", *header], rows, 3, notes)


def detail_table(cells: Sequence[Cell], fpr: float) -> Table:
    """A row per cell, which suits many detectors, with the achieved FPR and the time per text."""
    at, rows = f"at_{percent(fpr)}", []
    for item in label(on_machine_texts(cells)):
        metrics, summary = item.cell.metrics, item.cell.summary
        if f"tpr_{at}" in metrics:
            rates = ["".join(_metric(metrics, f"{name}_{at}")) for name in ("tpr", "tpr_gated")]
            rates = ["unresolved"] * 2 if metrics[f"unresolved_{at}"] else rates
            figures = f"{100 * metrics[f'fpr_{at}']:.2f}", "".join(_metric(metrics, "auroc"))
            costs = str(sum(summary.unscorable.values())), f"{summary.seconds_per_text:.3f}"
            rows.append([item.dataset, item.attack, item.detector, *rates, *figures, *costs])
    header = ["TPR", "Gated TPR", "FPR", "AUROC", "Unscorable", "s/text"]
    return _long(f"Each cell at {percent(fpr)}% FPR, in %", header, rows)


def domain_table(cells: Sequence[Cell], fpr: float) -> Table:
    rows = []
    for item in label(cells):
        for domain, row in item.cell.metrics.get(f"domains_at_{percent(fpr)}", {}).items():
            fprs = [
                f"{100 * row[name]:.2f}" if name in row else "-" for name in ("fpr_shared", "fpr")
            ]
            tprs = ["-"] * 2
            if "tpr" in row:
                tprs = ["".join(_metric(row, name)) for name in ("tpr", "tpr_gated")]
                tprs = ["unresolved"] * 2 if row["unresolved"] else tprs
            rows.append(
                [
                    item.dataset,
                    item.attack,
                    item.detector,
                    domain,
                    str(row["n_human"]),
                    *fprs,
                    *tprs,
                ]
            )
    header = ["Domain", "Humans", "Shared FPR", "FPR", "TPR", "Gated TPR"]
    note = "Shared FPR is a domain's FPR at the one threshold that is set on all the domains."
    return _long(f"Each domain at its own {percent(fpr)}% FPR, in %", header, rows, [note])


def held_out_table(cells: Sequence[Cell], fpr: float, fraction: float) -> Table:
    rows = []
    for item in label(cells):
        figures = held_out(item.cell.samples, fpr, fraction)
        rates = [
            "unresolved" if figures["unresolved"] else "".join(_rate(*figures[n]))
            for n in ("fpr", "tpr", "tpr_gated")
        ]
        rows.append(
            [item.dataset, item.attack, item.detector, str(figures["n_calibration"]), *rates]
        )
    title = (
        f"A {percent(fpr)}% threshold from held-out human texts, tested on the other documents, "
        "in %"
    )
    note = (
        f"The intervals are for that one threshold. It takes {humans_needed(fpr)} held-out texts "
        "to resolve."
    )
    return _long(title, ["Held out", "Achieved FPR", "TPR", "Gated TPR"], rows, [note])
