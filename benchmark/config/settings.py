"""The config's top-level keys, checked, and the runtime that they describe."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..errors import UserError
from ..runtime import Runtime
from ..runtime.models.endpoint import Endpoint
from ..runtime.models.hub import Hub
from ..storage.cache import Cache
from .build import instantiate
from .compose import Config

type Protocol = Literal["as_is", "matched"]


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "detectbench"


@dataclass(frozen=True)
class Settings:
    """The config's top-level keys. conf/config.yaml explains them."""

    suite: str | None
    suite_attacks: Sequence[str]
    limit: int | None
    attack_limit: int | None
    seed: int
    fpr: Sequence[float]
    protocol: Sequence[Protocol]
    folds: int
    train_dataset: Sequence[str]
    train_attack: Sequence[str]
    train_protocol: Protocol | None
    split: int
    device: str
    dtype: str
    max_tokens: int
    batch_tokens: int | None
    batch_rows: int | None
    cuda_graphs: bool
    allow_pickle: bool
    endpoint: Endpoint
    results_dir: str
    cache_dir: str | None
    data_dir: str | None

    def __post_init__(self) -> None:
        least = {"limit": 1, "folds": 2, "max_tokens": 8, "batch_tokens": 1, "batch_rows": 1}
        least |= {"split": 1, "attack_limit": 1}
        for key, bound in least.items():
            if (value := getattr(self, key)) is not None and value < bound:
                raise UserError(f"{key} must be at least {bound}, not {value}")
        if not self.fpr or not all(0 < fpr < 1 for fpr in self.fpr):
            raise UserError("fpr takes fractions between 0 and 1, such as fpr=[0.05,0.01]")
        if not self.protocol:
            raise UserError("protocol takes as_is, matched or both")

    @classmethod
    def of(cls, config: Config) -> Settings:
        node = {name: config[name] for name in cls.__dataclass_fields__}
        try:
            settings: Settings = instantiate(config, node, "", cls)
        except UserError as error:
            raise UserError(str(error).lstrip(".: ")) from None
        return settings

    @property
    def cache(self) -> Path:
        return Path(self.cache_dir or default_cache()).expanduser()

    @property
    def data(self) -> Path:
        return Path(self.data_dir).expanduser() if self.data_dir else self.cache / "data"

    @property
    def results(self) -> Path:
        return Path(self.results_dir).expanduser().absolute()


def runtime(config: Config, dry: bool = False) -> Runtime:
    settings = Settings.of(config)
    return Runtime(
        device=settings.device,
        dtype=settings.dtype,
        seed=settings.seed,
        max_tokens=settings.max_tokens,
        batch_tokens=settings.batch_tokens,
        batch_rows=settings.batch_rows,
        cuda_graphs=settings.cuda_graphs,
        half_on_gpu=config["models"]["half_on_gpu"],
        endpoint=settings.endpoint,
        hub=Hub(settings.allow_pickle),
        cache=Cache(settings.cache, dry),
    )
