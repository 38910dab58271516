"""A blind sheet on which people rate texts, and their ratings read back."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

lazy from scipy.special import stdtrit

from ..data import records
from ..errors import UserError, first_line
from ..results.cell import Cell
from ..storage.files import write_atomic
from ..storage.hashes import digest, text_key
from .labels import label, on_machine_texts
from .render import Table, write_csv

SCALES = {
    "fluency": "How natural and fluent is the text? 1 is unreadable, and 5 is flawless.",
    "consistency": "Does the text say what the reference says? 1 is unrelated, and 5 is the same.",
}
Group = tuple[str, str, str]  # (the dataset; human, machine or a cell's id; the scale)
Rated = Mapping[str, list[float]]  # By item, a rating per rater.


@dataclass(frozen=True)
class _Item:
    scale: str
    reference: str
    text: str

    @property
    def id(self) -> str:
        """A hash, so it tells no source. The letter keeps a spreadsheet from reading a number."""
        return f"t{digest([self.scale, self.reference, self.text])[:12]}"


def source(cell: Cell) -> str:
    return digest([cell.summary.dataset.settings, cell.summary.protocol])


def _trials(cells: Sequence[Cell]) -> list[Cell]:
    """One cell for each set of rewrites."""
    cells = on_machine_texts(cells)
    keys = ((source(c), c.name("attack"), digest(c.summary.attack.settings)) for c in cells[::-1])
    return list(dict(zip(keys, cells[::-1], strict=True)).values())[::-1]


def _items(cells: Sequence[Cell], count: int | None = None) -> Iterator[tuple[Group, _Item]]:
    for cell in _trials(cells):
        documents, humans = (cell.scores()["document"].to_pylist(), cell.summary.dataset.n_human)
        documents = documents[: humans + cell.summary.dataset.n_machine]
        chosen = set(sorted(set(documents), key=text_key)[:count])
        for document, text in zip(documents[:humans], cell.texts("human"), strict=True):
            if document in chosen:
                yield (source(cell), "human", "fluency"), _Item("fluency", "", text)
        rows = zip(documents[humans:], cell.texts("original"), cell.texts("attacked"), strict=True)
        for _, original, text in (row for row in rows if row[0] in chosen):
            yield (source(cell), "machine", "fluency"), _Item("fluency", "", original)
            if cell.summary.quality.unchanged < 1:
                yield (source(cell), cell.id, "fluency"), _Item("fluency", "", text)
                yield (source(cell), cell.id, "consistency"), _Item("consistency", original, text)


def write_sheet(cells: Sequence[Cell], path: Path, count: int = 100) -> None:
    """Fluency comes first, since a pair shows which of its texts is the rewrite."""
    if path.exists() or path.suffix != ".csv" or count < 1:
        raise UserError(f"a sheet needs a new .csv file and a count of 1 or more, not {path}")
    items = sorted(
        {item for _, item in _items(cells, count)}, key=lambda i: (bool(i.reference), i.id)
    )
    rows = ([item.id, SCALES[item.scale], item.reference, item.text, ""] for item in items)
    write_csv(out := io.StringIO(), ["item", "question", "reference", "text", "rating"], rows)
    write_atomic(path, out.getvalue().encode("utf-8-sig"))  # Excel needs the mark to read UTF-8.


def _sheet(path: Path, known: set[str]) -> dict[str, float]:
    ratings, fits = {}, {"item", "rating"}.issubset
    for where, row in records.read(path, fits):
        if "item" not in row:
            raise UserError("it needs the columns `item` and `rating`")
        item, rating = records.key(row["item"]), records.key(row.get("rating", ""))
        if item not in known:
            raise UserError(f"{where} has the item {item!r}, which these results lack")
        if item in ratings:
            raise UserError(f"{where} rates {item} again; give each rater a sheet")
        if rating and rating.removesuffix(".0") not in ("1", "2", "3", "4", "5"):
            raise UserError(f"{where} has the rating {rating!r}; give 1 to 5, or nothing")
        if rating:
            ratings[item] = float(rating)
    if not ratings:
        raise UserError("it has no rating")
    return ratings


def read(cells: Sequence[Cell], sheets: Sequence[Path]) -> dict[Group, Rated]:
    items = {(group, item.id) for group, item in _items(cells)} if sheets else set()
    rated: dict[str, list[float]] = defaultdict(list)
    for path in dict.fromkeys(sheets):
        try:
            for item, rating in _sheet(path, {item for _, item in items}).items():
                rated[item].append(rating)
        except (UserError, OSError) as error:
            raise UserError(f"{path}: {first_line(error)}") from error
    groups: dict[Group, dict[str, list[float]]] = defaultdict(dict)
    for group, item in (pair for pair in items if pair[1] in rated):
        groups[group][item] = rated[item]
    return dict(groups)


def shown(rated: Rated) -> str:
    """The mean over texts of each one's mean rating, with a 95% t interval for these raters."""
    if len(means := [*map(fmean, rated.values())]) < 2:
        return f"{means[0]:.2f}" if means else "-"
    half = stdtrit(len(means) - 1, 0.975) * stdev(means) / len(means) ** 0.5
    return f"{fmean(means):.2f} ± {half:.2f}"


def table(cells: Sequence[Cell], sheets: Sequence[Path]) -> Table:
    rated, rows = read(cells, sheets), {}
    for item in label(_trials(cells)):
        for name, kind in ("human", "human"), ("machine", "machine"), (item.attack, item.cell.id):
            own = [rated.get((source(item.cell), kind, scale), {}) for scale in SCALES]
            if any(own):
                count = str(max(map(len, own)))
                rows[item.dataset, name] = [item.dataset, name, count, *map(shown, own)]
    title = "People's ratings, from 1 to 5, with 95% intervals over texts"
    return Table(title, ["Dataset", "Text", "Texts", "Fluency", "Consistency"], [*rows.values()], 2)
