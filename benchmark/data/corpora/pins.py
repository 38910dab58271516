"""A corpus's files, as `pins.json` lists them."""

import json
import pickle
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from ...errors import UserError, first_line
from ..published import HOST, Pinned


@cache
def _pins() -> Any:
    return json.loads(Path(__file__).with_name("pins.json").read_bytes())


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def unpickled(path: Path) -> Any:
    """A pickle's lists, strings and numbers. One that names any class or function is refused."""
    try:
        with path.open("rb") as file:
            return _PlainData(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise UserError(f"{path} is not plain data ({first_line(error)}); delete it") from error


@dataclass(frozen=True)
class Files:
    """Each is downloaded when it is first asked for, to OWNER/REPO/PATH in `data_dir`."""

    source: str
    data_dir: Path

    def path(self, name: str) -> Path:
        pin = _pins()[self.source]
        path = Path(pin["folder"], name).as_posix()
        pinned = Pinned(pin["repository"], pin["commit"], path, pin["files"][name], HOST)
        return pinned.fetch(self.data_dir / pinned.repository / path)

    def json(self, name: str) -> Any:
        return json.loads(self.path(name).read_bytes())
