"""Token statistics on disk. They belong to the pass, whichever detector asked for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...storage.arrays import ArrayTable, Kept
from ...storage.cache import STATISTICS, Cache
from ..models.pool import ModelPool
from ..requests import CORE_VERSION, Pass

_OWN = 4  # The first fields of TokenStats, which do not depend on the reference model.


@dataclass(frozen=True)
class Saved:
    """A pair's table has only the last fields, where its scorer's own table has the first."""

    pool: ModelPool
    cache: Cache
    max_tokens: int

    def get(self, wanted: Pass, texts: Sequence[str]) -> dict[str, Kept]:
        found = self._table(wanted).get(texts) if self.cache.folder else {}
        if short := [text for text, row in found.items() if row.values.shape[1] < _OWN]:
            own = self._table(replace(wanted, reference=None)).get(short)
            for text in short:
                if (rest := found.pop(text)) and text in own:
                    whole = np.hstack([own[text].values[:, :_OWN], rest.values])
                    found[text] = rest._replace(values=whole)
        return found

    def put(self, wanted: Pass, rows: Mapping[str, Kept], with_own: bool) -> None:
        """`with_own` says that a pair's scorer has been stored from the same reading."""
        if with_own:
            rows = {text: row._replace(values=row.values[:, _OWN:]) for text, row in rows.items()}
        self._table(wanted).put(rows)

    def _table(self, wanted: Pass) -> ArrayTable:
        described = {"max_tokens": self.max_tokens, "prepend_bos": wanted.prepend_bos}
        key = [STATISTICS, CORE_VERSION, self.max_tokens, wanted.prepend_bos]
        models = {self.pool.resolve(model): self.pool.precision(model) for model in wanted.models}
        names: dict[str, object] = {}
        for field, (model, dtype) in zip(("model", "reference"), models.items(), strict=False):
            key += [*model, dtype]
            names |= {field: model.name, f"{field}_commit": model.revision, f"{field}_dtype": dtype}
        return self.cache.open(ArrayTable, key, names | described)
