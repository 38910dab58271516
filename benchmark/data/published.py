"""Files that their authors published on GitHub, at a pinned commit and with a known hash."""

import hashlib
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.parse import quote

lazy from tqdm.auto import tqdm

from ..errors import UserError, first_line
from ..runtime import Runtime
from ..storage.files import write_atomic
from .dataset import Dataset
from .files import File

HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Pinned:
    repository: str
    commit: str
    path: str
    sha256: str
    host: str

    def fetch(self, target: Path) -> Path:
        """`target`, downloaded if it is not there. The hash must match."""
        present = target.is_file()
        data = target.read_bytes() if present else self._download(target)
        if hashlib.sha256(data).hexdigest() != self.sha256:
            where = f"{target}; delete it" if present else f"the download of {self.path}; try again"
            raise UserError(f"the published hash does not match {where}, or read it with --data")
        if not present:
            write_atomic(target, data)
        return target

    def _download(self, target: Path) -> bytes:
        url = f"{self.host}/{self.repository}/{self.commit}/{quote(self.path)}"
        data = bytearray()
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                size = response.length
                with tqdm(desc=target.name, total=size, unit="B", unit_scale=True) as bar:
                    while piece := response.read(1 << 16):
                        data += piece
                        bar.update(len(piece))
                if response.length:  # Reading in pieces does not raise this by itself.
                    raise IncompleteRead(bytes(data), response.length)
        except (OSError, HTTPException) as error:
            raise UserError(
                f"cannot download {url} ({first_line(error)}); "
                f"put the file in {target.parent}, or pass data_dir=FOLDER"
            ) from error
        return bytes(data)


@dataclass(frozen=True)
class Published:
    """A pinned file in a layout that `--data` reads. It is kept at the top of `data_dir`."""

    repository: str
    commit: str
    folder: str
    file: str
    sha256: str
    host: str = HOST

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        path = f"{self.folder}/{self.file}"
        pinned = Pinned(self.repository, self.commit, path, self.sha256, self.host)
        return File(path=str(pinned.fetch(data_dir / self.file))).load(data_dir, rt)
