"""Opens what earlier releases stored. No other module knows their form.

Up to 0.4, they knew a built-in class by its name and a hash of its source, where it now has an id
and a version. keys-0.3.json has that pair for each id, at version 1.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from .hashes import digest
from .keys import BASES, DEFINED_IN, ORIGIN, SOURCE, mark
from .privacy import without_secrets

type Data = dict[str, Any]

# By id, the settings with which version 2 of a class gives what version 1 gave.
FORMER = {"homoglyph": {"letters": "aceijopsxyABCEHIJKMNOPSTXYZ"}}
_PAGES = {
    "app.js": "96c05fd52894",
    "index.html": "e3ac1aad0431",
    "parts.js": "950096bef6f6",
    "style.css": "0ee45db59728",
    "views.js": "d57b3f336b8f",
}


@cache
def _pairs() -> dict[str, list[str]]:
    return dict(json.loads(Path(__file__).with_name("keys-0.3.json").read_bytes()))


def _old_key(key: Any) -> Any:
    """The key as it was. What had no earlier form stays, and then matches no folder."""
    if isinstance(key, list):
        return [*map(_old_key, key)]
    if not isinstance(key, dict):
        return key
    if ".machine_index" in key and key.get(".max_tokens", 0) > 512:
        return key  # A classifier with relative positions, such as Desklib, stopped at 512.
    old = {name: item if name == BASES else _old_key(item) for name, item in key.items()}
    former = {f".{name}": value for name, value in FORMER.get(str(key.get("id")), {}).items()}
    if former and key.get("version") == 2 and former.items() <= key.items():
        old = {name: item for name, item in old.items() if name not in former} | {"version": 1}
    if old.get("version") == 1 and str(key.get("id")) in _pairs():
        old["class"], old["source"] = _pairs()[old.pop("id")]
        del old["version"]
    elif SOURCE in key and all(base["version"] == 1 for base in key[BASES]):
        old["source"] = old.pop(SOURCE)
        del old[BASES]
    return old


def _refusal(cache: Path, method: str) -> Path:
    return cache / f"cleared-{digest(method)}"


def refuse_tables(cache: Path, method: str) -> None:
    """Old tables do not say whose they are, so a method that is cleared leaves a sign instead."""
    _refusal(cache, method).touch()


def table_folder(cache: Path, key: Any, method: str, move: bool) -> Path:
    """The folder of a table. One under its old name is renamed, or else read where it is."""
    new, old = cache / digest(key), cache / digest(_old_key(key))
    if new.exists() or not old.exists() or _refusal(cache, method).exists():
        return new
    try:
        return old.rename(new) if move else old
    except OSError:  # Another process was quicker, or the cache is read-only.
        return new if new.exists() else old


def holds_replies(shards: Iterable[Path]) -> bool:
    """Whether a table without a note has paid replies, which are objects where others are lists."""
    for shard in shards:
        with shard.open("rb") as file:
            if start := re.match(rb'\["\w+", ([\[{])', file.read(64)):
                return start[1] == b"{"
    return False


def _settings(old: Data) -> Data:
    ids, new = {str(pair): id for id, pair in _pairs().items()}, dict[str, Any]()
    for key, value in old.items():
        prefix = key[: key.rfind(".") + 1]
        pair = [old.get(f"{prefix}class"), old.get(f"{prefix}source")]
        if key == f"{prefix}class" and str(pair) in ids:
            former = FORMER.get(ids[str(pair)], {})
            own = {"id": ids[str(pair)], "version": 2 if former else 1, **former}
            new |= {prefix + name: item for name, item in own.items()}
        elif not (key == f"{prefix}source" and pair[0] and re.fullmatch(r"\w{16}", str(value))):
            new[key] = value
    return without_secrets(new)


def method(old: Data) -> Data:
    """An attack or a detector. The hashes of what it wraps and queries gain their new forms."""
    settings, about = _settings(old["settings"]), dict(old["about"])
    prefixes = [key[:-5] for key in old["settings"] if key.rpartition(".")[2] == "class"]
    marks = {
        prefix: mark(
            {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}
        )
        for prefix in prefixes
    }
    if "file" in about:
        settings[DEFINED_IN] = about["file"]
    if settings.get("id") == "none":
        about["identity"] = True
    targets = [marks[prefix] for prefix in marks if f".{prefix}".endswith(".target.")]
    return old | {
        "settings": settings,
        "about": about,
        "parts": [*old["parts"], *marks.values()],
        "targets": [*old.get("targets", ()), *targets],
    }


def replaces(new: Data, old: Data) -> bool:
    """Whether a method's settings are an old cell's, but for what format 1 did not record.

    That is where a user's code is, and the commit and dtype of a model that went unnoticed.
    """
    added = new.keys() - old.keys()
    return all(key.endswith((ORIGIN, "_commit", "_dtype")) for key in added) and all(
        new.get(key, ...) == (str(value).partition("@")[0] if f"{key}_commit" in added else value)
        for key, value in old.items()
    )


def summary(old: Data) -> Data:
    """The summary of a cell, or of a suite's trial, in format 1. A cell's id is worked out anew."""
    new: Data = old | {"id": "", "run": _settings(old["run"])}
    new |= {group: method(old[group]) for group in ("attack", "detector") if group in old}
    if "metrics" in old:
        new["metrics"] = dict(old["metrics"])
        new["fprs"] = new["metrics"].pop("fprs")
        # Its figures counted unscored human texts, and trusted a threshold in any small domain.
        if old["unscorable"] or any(name.startswith("domains_") for name in new["metrics"]):
            new["metrics"] = {}
    if suite := old.get("suite"):
        attacks = {d: [a for a in each if a != "none"] for d, each in suite["attacks"].items()}
        new["suite"] = suite | {"attacks": attacks}
    return new


def site_files(site: Path) -> Iterator[str]:
    """The names of the files of a site from before sites listed them. An edited page is none."""
    index = (site / "data/index.js").read_bytes() if (site / "data/index.js").is_file() else b""
    if not index.startswith(b'receive("index",JSON.parse("{\\"suites\\":'):
        return
    keys = "|".join(re.findall(r'"key\\":\\"(\d+-\d+)', index.decode(errors="replace")))
    made = (
        rf"plotly\.min\.js|data/(index\.js|({keys})((-\d+)?\.js|-examples\.html))"
        rf"|downloads/({keys})-[\d.e-]+-(gated|raw)\.(csv|tex)"
    )
    for path in (*site.glob("*"), *site.glob("data/*"), *site.glob("downloads/*")):
        name = path.relative_to(site).as_posix()
        page = name in _PAGES and path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        if (page and page.startswith(_PAGES[name])) or (
            re.fullmatch(made, name) and path.is_file()
        ):
            yield name
