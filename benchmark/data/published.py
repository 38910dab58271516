"""Datasets that their authors published as files of parallel lists, at a pinned commit."""

import hashlib
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote

from ..errors import UserError, first_line
from ..runtime import Runtime
from ..storage.files import write_atomic
from .dataset import Dataset
from .files import File


@dataclass(frozen=True)
class Published:
    """Read from `data_dir`, and downloaded into it if it is not there. The hash must match."""

    repository: str
    commit: str
    folder: str
    file: str
    sha256: str
    host: str = "https://raw.githubusercontent.com"

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        path = data_dir / self.file
        data = path.read_bytes() if path.is_file() else self._download(data_dir)
        if hashlib.sha256(data).hexdigest() != self.sha256:
            where = f"the download of {self.file}; try again"
            where = f"{path}; delete it" if path.is_file() else where
            raise UserError(f"the published hash does not match {where}, or read it with --data")
        if not path.is_file():
            write_atomic(path, data)
        return File(path=str(path)).load(data_dir, rt)

    def _download(self, data_dir: Path) -> bytes:
        url = f"{self.host}/{self.repository}/{self.commit}/{self.folder}/{quote(self.file)}"
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                return bytes(response.read())
        except (OSError, HTTPException) as error:
            raise UserError(
                f"cannot download {url} ({first_line(error)}); "
                f"put the file in {data_dir}, or pass data_dir=FOLDER"
            ) from error
