"""A user's data: a file, a folder, objects in memory, or a dataset on the hub."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError, first_line
from ..runtime import Runtime
from . import records
from .dataset import Dataset
from .layouts import Columns


@dataclass(frozen=True)
class File(Columns):
    """A CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, or a folder of text files."""

    path: str | None = field(default=None, kw_only=True)

    @property
    def name(self) -> str:
        return Path(self.path or "file").absolute().stem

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
