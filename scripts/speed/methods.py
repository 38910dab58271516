"""The built-in methods on the tiny models, from their YAML files.

`benchmark/config` needs Hydra and Python 3.15, which a GPU machine may lack. This reads only what
the built-in files use, and tests/test_bench.py holds it to the same results.
"""

import dataclasses
import pkgutil
import re
import sys
from collections.abc import Sequence
from functools import reduce
from typing import get_args, get_origin
from unittest import SkipTest

import yaml

from detectbench.benchmark.plugins import Attack, Detector
from detectbench.benchmark.runtime.identity import hints

import tiny
from speed.setups import CONF, conf

_GROUPS = {Detector: "detector", Attack: "attack"}
CHANGES = {"copa": ["retry=similarity"]}  # The gate needs Python 3.15.


def names(group):
    """Without the aliases."""
    every = sorted(path.stem for path in (CONF / group).glob("*.yaml"))
    return [name for name in every if "_target_" in conf(group, name)[name]]


def build(paths, group, name):
    config = {"models": conf("models", "small"), "quality": conf("quality", "embedding")}
    config[group] = conf(group, name)
    own = (f"{group}.{name}.{change}" for change in CHANGES.get(name, ()))
    for word in *tiny.overrides(paths, **{f"{group}s": [name]}), *own:
        key, _, value = word.partition("=")
        *parents, last = key.split(".")
        if parents:
            reduce(dict.get, parents, config)[last] = yaml.safe_load(value)
    return _built(config, config[group][name], None)


def _built(config, value, hint):
    while link := re.fullmatch(r"\$\{(.+)\}", str(value)):
        value = reduce(dict.get, re.sub(r"^\.", "models.", link[1]).split("."), config)
    if isinstance(value, list):
        item = get_args(hint)[0] if get_origin(hint) in (Sequence, tuple) else None
        return tuple(_built(config, each, item) for each in value)
    if isinstance(value, str) and (kind := _GROUPS.keys() & {hint, *get_args(hint)}):
        value = conf(_GROUPS[kind.pop()], value)[value]
    if not isinstance(value, dict):
        return value
    target = _imported(value["_target_"]) if "_target_" in value else hint
    if not dataclasses.is_dataclass(target):
        return value
    settings = {key: item for key, item in value.items() if key not in ("_target_", "about")}
    return target(**{k: _built(config, v, hints(target)[k]) for k, v in settings.items()})


def _imported(target):
    try:
        return pkgutil.resolve_name(":".join(target.rsplit(".", 1)))
    except (NameError, SyntaxError) as error:
        if sys.version_info >= (3, 15):
            raise
        raise SkipTest("it needs Python 3.15") from error
