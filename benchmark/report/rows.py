"""Results as flat rows: one per cell, one per score, or one per rewrite."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..metrics.measures import APART, percent
from ..results.cell import Cell
from ..storage.hashes import digest
from .labels import label

Row = dict[str, Any]
_GROUPS = ("dataset", "attack", "detector")
_QUALITY = "similarity", "length_ratio", "perplexity", "unchanged", "cut_off", "tries", "queries"


def fprs(cells: Sequence[Cell]) -> list[float]:
    return list(dict.fromkeys(fpr for cell in cells for fpr in cell.summary.fprs))


def figures(cell: Cell) -> Row:
    """Its metrics that are single values, and the shares of its rewrites that pass the gate."""
    single = {name: value for name, value in cell.metrics.items() if not isinstance(value, dict)}
    for name in (name for name in cell.metrics if name.startswith(APART)):
        for group, row in cell.metrics[name].items():
            column = name.replace(APART, f"fpr_{group}")
            single |= {column + end: row[f"fpr{end}"] for end in ("", "_low", "_high")}
    single |= {f"floor_{name}": value for name, value in cell.summary.floor.items()}
    quality = cell.summary.quality
    return single | {"meaning_kept": quality.similar.value, "valid": quality.valid.value}


def cell_rows(cells: Sequence[Cell]) -> Iterator[Row]:
    for item in label(cells):
        summary, metrics = item.cell.summary, item.cell.metrics
        row: Row = {group: item.cell.name(group) for group in _GROUPS}
        row |= {"n_human": summary.dataset.n_human, "n_machine": summary.dataset.n_machine}
        row["auroc"] = metrics["auroc"]
        for at in map(percent, fprs(cells)):
            tpr = f"tpr_at_{at}"
            names = tpr, f"{tpr}_low", f"{tpr}_high", f"fpr_at_{at}", f"tpr_gated_at_{at}"
            row |= {name: metrics.get(name) for name in names}
        row |= {"cell_id": item.cell.id, "protocol": summary.protocol, "variant": item.variant}
        row |= figures(item.cell)
        quality = summary.quality
        yield row | {
            **{name: getattr(quality, name) for name in _QUALITY},
            "queried_detector": summary.queried,
            "n_unscorable": sum(summary.unscorable.values()),
            "n_cut": sum(summary.cut.values()),
            "seconds_per_text": summary.seconds_per_text,
            "models": " ".join({**summary.attack.models, **summary.detector.models}),
        }


def _tags(cells: Sequence[Cell]) -> Row:
    """The columns that describe a text, all empty. Every row has those of every cell."""
    tags = dict.fromkeys(tag for cell in cells for tag in cell.summary.dataset.tags)
    return {"domain": None, **tags} if tags else {}


def score_rows(cells: Sequence[Cell]) -> Iterator[Row]:
    more = _tags(cells)
    for cell in cells:
        names = {group: cell.name(group) for group in _GROUPS}
        head = dict.fromkeys(("id", "label", "score", "reason")) | {"cell_id": cell.id} | more
        table = cell.scores()
        own = [name for name in head if name in table.column_names]
        for batch in table.select(own).to_batches(10_000):
            for row in batch.to_pylist():
                score = math.nan if row["score"] is None else row["score"]
                yield {**names, **head, **row, "score": score}


def text_rows(cells: Sequence[Cell]) -> Iterator[Row]:
    """Each attack's rewrites once, as they were judged, however many detectors scored them."""
    seen, more = set(), _tags(cells)
    for cell in cells:
        summary = cell.summary
        attack = summary.attack.name, summary.attack.settings
        key = digest([summary.dataset.settings, attack, summary.run, summary.texts["rewrite"]])
        if key not in seen:
            seen.add(key)
            rows, texts = cell.machine_scores(), cell.texts("rewrite")
            if summary.attack.rewrites_humans:
                rows, texts = cell.scores()[-summary.dataset.n_apart :], cell.texts(APART)
            for row, text in zip(rows.to_pylist(), texts, strict=True):
                yield {
                    "dataset": cell.name("dataset"),
                    "attack": cell.name("attack"),
                    "id": row["id"],
                    "text": text,
                    "similarity": row["similarity"],
                    "valid": row["invalid"] is None,
                    **{
                        name: row[name]
                        for name in ("invalid", "length_ratio", "perplexity", "tries", "cut_off")
                    },
                    "cell_id": cell.id,
                    **{name: row.get(name) for name in more},
                }
