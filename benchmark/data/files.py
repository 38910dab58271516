"""A user's data: a file, a folder, objects in memory, or a dataset on the hub."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import datasets

from ..errors import UserError, first_line
from ..runtime import Runtime
from . import records
from .dataset import Dataset
from .layouts import Columns

_ON_HUB = "hf://datasets/"


def _records(dataset: Any) -> Iterator[records.Record]:
    records.distinct(dataset.column_names)
    batches = dataset.with_format("arrow").iter(1000)
    return records.from_objects(row for batch in batches for row in batch.to_pylist())


def _saved(path: Path) -> Iterator[records.Record]:
    """A folder that `save_to_disk` wrote."""
    if isinstance(saved := datasets.load_from_disk(str(path)), datasets.DatasetDict):
        raise UserError(f"it has the splits {', '.join(saved)}; name the folder of one")
    return _records(saved)


@dataclass(frozen=True)
class File(Columns):
    """A table, a JSON file, a folder of text files, or a Hugging Face dataset."""

    path: str | None = field(default=None, kw_only=True)

    @property
    def name(self) -> str:
        return Path(self.path or "file").absolute().stem

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        if self.path is None:
            raise UserError("dataset=file needs a file; pass --data FILE")
        path = Path(self.path).expanduser()
        try:
            if self.path.startswith(_ON_HUB):
                hub = HubDataset(
                    path=self.path.removeprefix(_ON_HUB), label=self.label, encoding=self.encoding
                )
                rows = hub.rows(self.fits)
            elif any((path / name).is_file() for name in ("state.json", "dataset_dict.json")):
                rows = _saved(path)
            else:
                rows = records.read(path, self.fits, None, self.encoding, records.key(self.label))
            return self.dataset(rows)
        except (UserError, OSError) as error:
            raise UserError(f"{self.path}: {first_line(error)}") from error


def _in_memory(data: Any) -> Iterator[records.Record]:
    if isinstance(data, Mapping):
        return records.from_columns(data)
    if not hasattr(data, "columns"):
        return records.from_objects(data)
    # A table of pandas, Arrow or Polars. A named index is a column too.
    records.distinct(names := list(getattr(data, "column_names", data.columns)))
    levels = filter(None, data.index.names if hasattr(data, "iloc") else ())
    index = {name: data.index.get_level_values(name) for name in levels}
    return records.from_columns(index | {name: data[name] for name in names})


class InMemory:
    """A `Dataset`, a dictionary of columns, or rows such as a `datasets.Dataset` yields."""

    def __init__(self, data: Any, columns: Columns) -> None:
        self.data, self.columns = data, columns

    def __repr__(self) -> str:
        return f"InMemory({id(self.data)}, {self.columns})"

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        if isinstance(self.data, Dataset):
            return self.data
        try:
            return self.columns.dataset(_in_memory(self.data))
        except UserError as error:
            raise UserError(f"data: {error}") from error


@dataclass(frozen=True)
class HubDataset(Columns):
    """What the `datasets` library can load, or some `files` at an address or in a folder."""

    path: str | None = field(default=None, kw_only=True)
    subset: str | None = None
    split: str = "test"
    revision: str | None = None
    files: Sequence[str] = ()
    called: str | None = None  # The option's name, for a built-in one.

    @property
    def name(self) -> str:
        return self.called or Path(self.path or "hub").name

    @property
    def option(self) -> str:
        return f"dataset.{self.called or 'hub'}"

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        if self.path is None:
            raise UserError("dataset=hub needs a name; pass dataset.hub.path=OWNER/NAME")
        try:
            return self.dataset(self.rows(self.fits))
        except UserError as error:
            raise UserError(f"dataset {self.path}: {first_line(error)}") from error

    def rows(self, is_header: records.IsHeader) -> Iterator[records.Record]:
        # The library would otherwise report the reading of a local file to its makers.
        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        try:
            files = [f"{self.path}/{file}" for file in self.files] or self._csv_files()
            for file in files:
                local = datasets.DownloadManager().download(file)
                yield from records.read(
                    Path(local),
                    is_header,
                    Path(file).suffix,
                    self.encoding,
                    records.key(self.label),
                )
            if not files:
                where = {"split": self.split, "revision": self.revision}
                yield from _records(datasets.load_dataset(self.path, self.subset, **where))
        except UserError:
            raise
        except Exception as error:  # Its errors, and those of its HTTP clients, share no base.
            raise UserError(first_line(error)) from error

    def _csv_files(self) -> list[str]:
        """The library's own reader would turn the text NA into a gap, and 007 into a number."""
        builder = datasets.load_dataset_builder(self.path, self.subset, revision=self.revision)
        files = list((builder.config.data_files or {}).get(self.split, ()))
        return files if all(file.endswith((".csv", ".tsv")) for file in files) else []
