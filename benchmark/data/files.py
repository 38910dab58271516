"""A user's data: which columns hold the texts, and which texts are the machine's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import UserError, first_line
from ..runtime import Runtime
from . import records
from .dataset import Dataset, Row
from .records import MAX_CHARACTERS, Record, key

_HUMAN = {"human", "human-written", "human_written", "human written"}
_MACHINE = {
    "machine",
    "ai",
    "llm",
    "generated",
    "machine-generated",
    "machine_generated",
    "ai-generated",
    "ai_generated",
}
_BINARY = {"0", "1", "true", "false"}
_PARALLEL = ("original", "sampled")


def _label(value: Any) -> str:
    """A label as text. A spreadsheet may have turned 1 into 1.0."""
    return "" if value is None else key(value).removesuffix(".0")


def _text(where: str, row: Mapping[str, Any], column: str) -> str:
    text = row.get(column)
    if not isinstance(text, str):
        raise UserError(f"{where} has no string under `{column}`")
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{where} has a text of over {MAX_CHARACTERS:,} characters")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise UserError(
                f"{where} has half of a surrogate pair, which is no character"
            ) from None
    return text


def _name(row: Mapping[str, Any], column: str) -> str:
    return "" if row.get(column) is None else str(row[column]).strip()


@dataclass(frozen=True)
class Columns:
    """Reads rows of `text` and `label`, or of `original`, `sampled` and perhaps `paraphrased`."""

    text: str = "text"
    label: str = "label"
    id: str = "id"
    document: str = "document"
    domain: str = "domain"
    machine_label: str | None = None

    def fits(self, columns: Iterable[str]) -> bool:
        found = set(columns)
        return {key(self.text), key(self.label)} <= found or set(_PARALLEL) <= found

    def dataset(self, rows: Iterable[Record]) -> Dataset:
        rows = iter(rows)
        if (first := next(rows, None)) is None:
            raise UserError("it has no rows")
        if not self.fits(first[1]):
            raise UserError(
                f"it needs the columns `{self.text}` and `{self.label}`, or `original` and "
                "`sampled`, and has "
                f"{', '.join(map(repr, first[1])) or 'none'}; name yours with dataset.file.text= "
                "and dataset.file.label="
            )
        parallel = set(_PARALLEL) <= set(first[1])
        return (self._parallel if parallel else self._labelled)(chain([first], rows))

    def _parallel(self, rows: Iterable[Record]) -> Dataset:
        human, machine = [], []
        for position, (where, row) in enumerate(rows):
            name, domain = str(position), _name(row, key(self.domain))
            published = _text(where, row, "paraphrased") if "paraphrased" in row else None
            human.append(Row(name, _text(where, row, "original"), name, domain))
            machine.append(Row(name, _text(where, row, "sampled"), name, domain, published))
        return Dataset(human, machine)

    def _labelled(self, rows: Iterable[Record]) -> Dataset:
        classes: tuple[dict[str, Row], dict[str, Row]] = {}, {}
        others: dict[str, str] = {}
        text, label, *names = map(key, (self.text, self.label, self.id, self.document, self.domain))
        for position, (where, row) in enumerate(rows):
            found = classes[self._is_machine(where, _label(row.get(label)), others)]
            name, document, domain = (_name(row, column) for column in names)
            if not name and names[0] in row:
                raise UserError(
                    f"{where} has no `{self.id}`; give every row one, or remove the column"
                )
            name = name or str(position)
            if name in found:
                raise UserError(
                    f"{where} repeats the id {name!r}; if it names a source document, call the "
                    "column `document`"
                )
            # A text without a document must not land in a named one that is spelled like its id.
            alone = f"id {name}" if names[1] in row else name
            found[name] = Row(name, _text(where, row, text), document or alone, domain)
        return Dataset(list(classes[0].values()), list(classes[1].values()))

    def _is_machine(self, where: str, label: str, others: dict[str, str]) -> bool:
        """`others` gathers the labels that are taken as human for not being `machine_label`."""
        if not label:
            raise UserError(f"{where} has no label")
        if self.machine_label is not None and label == _label(self.machine_label):
            return True
        if label in _HUMAN or label in _MACHINE:
            return label in _MACHINE
        if self.machine_label is None and label in _BINARY:
            raise UserError(
                f"{where} has the label {label}, which means machine in some datasets and human in "
                "others; say which label is the machine's, as in dataset.file.machine_label=1"
            )
        others.setdefault(label, where)
        if self.machine_label is None or len(others) > 1:
            raise UserError(
                f"{where} has the unknown label {label!r}; use human and machine, or two labels "
                "of your own with dataset.file.machine_label=LABEL"
            )
        return False


@dataclass(frozen=True)
class File(Columns):
    """A CSV, TSV, JSON, JSON Lines or Parquet file."""

    path: str | None = field(default=None, kw_only=True)

    @property
    def name(self) -> str:
        return Path(self.path or "file").stem

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        if self.path is None:
            raise UserError("dataset=file needs a file; pass --data FILE")
        try:
            return self.dataset(records.read(Path(self.path).expanduser(), self.fits))
        except (UserError, OSError) as error:
            raise UserError(f"{self.path}: {first_line(error)}") from error


@dataclass(frozen=True)
class InMemory:
    """A `Dataset`, a dictionary of columns, or rows such as a `datasets.Dataset` yields."""

    data: Any
    columns: Columns

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        if isinstance(self.data, Dataset):
            return self.data
        data = self.data.to_dict("list") if hasattr(self.data, "iloc") else self.data
        try:
            read = records.from_columns if isinstance(data, Mapping) else records.from_objects
            return self.columns.dataset(read(data))
        except UserError as error:
            raise UserError(f"data: {error}") from error


@dataclass(frozen=True)
class HubDataset(Columns):
    """A dataset on the Hugging Face hub, or a folder that `datasets` can load."""

    path: str | None = field(default=None, kw_only=True)
    subset: str | None = None
    split: str = "test"
    revision: str | None = None

    @property
    def name(self) -> str:
        return Path(self.path or "hub").name

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        if self.path is None:
            raise UserError("dataset=hub needs a name; pass dataset.hub.path=OWNER/NAME")
        import datasets

        try:
            rows = datasets.load_dataset(
                self.path, self.subset, split=self.split, revision=self.revision
            )
            return self.dataset(records.from_objects(rows))
        except (UserError, OSError, ValueError, RuntimeError) as error:
            raise UserError(f"dataset {self.path}: {first_line(error)}") from error
