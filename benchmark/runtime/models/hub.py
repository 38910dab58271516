"""Where a model's files are: revisions, downloads, and whether they can be had. No torch."""

__lazy_modules__ = ["huggingface_hub"]

import glob
import hashlib
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants

from ...errors import ModelUnavailableError, first_line
from . import checkpoint
from .checkpoint import INDEX, PICKLED, SAFE
from .names import ModelRef

_COMMIT = re.compile(r"[0-9a-f]{40}")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_VOCABULARIES = ["tokenizer.json", "vocab.json", "vocab.txt", "*.model"]
_DAY = 24 * 60 * 60

# Sizes that are known without asking the hub, so that a machine that cannot hold one is told so.
KNOWN_PARAMETERS = {
    "kalpeshk2011/dipper-paraphraser-xxl": 11e9,
    "Qwen/Qwen2.5-72B-Instruct": 72.7e9,
}
# Built-in methods' checkpoints that need no consent if pickled. Only tensors are ever unpickled.
TRUSTED = {
    ModelRef("TrustSafeAI/RADAR-Vicuna-7B", "4ff1f23a69a36aa1df47b0933be6279f1b896c9b"),
    ModelRef("kalpeshk2011/dipper-paraphraser-xxl", "c1fbf7a958a2aab022e9e6f81f7a3139f9e6ee3c"),
}


@dataclass(frozen=True)
class Listing:
    """What the hub says of a model."""

    commit: str
    files: tuple[str, ...]
    parameters: float | None
    size: int | None  # Bytes of safetensors weights.


def _has(files: list[str] | tuple[str, ...], patterns: list[str]) -> bool:
    return any(fnmatch(file, pattern) for file in files for pattern in patterns)


def _cap_timeouts() -> None:
    """httpcore2 cannot connect with a timeout over 24 days, which users set to mean no limit."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _DAY)


class Hub:
    """Resolves model names to commits and folders. Each name is resolved once per run."""

    def __init__(self, allow_pickle: bool = False) -> None:
        self.allow_pickle = allow_pickle
        self._listings: dict[str, Listing] = {}
        self._commits: dict[str, str] = {}
        self._parameters: dict[str, int | None] = {}
        _cap_timeouts()  # For the hub's datasets too.

    def commit(self, ref: str) -> str:
        """The commit that `ref` stands for. For a folder, a hash of its files' sizes and times."""
        if ref not in self._commits:
            name, revision = ModelRef.parse(ref)
            if (folder := Path(name).expanduser()).is_dir():
                files = sorted(path for path in folder.iterdir() if path.is_file())
                state = [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in files]
                commit = hashlib.sha1(repr(state).encode()).hexdigest()
            elif revision and _COMMIT.fullmatch(revision):
                commit = revision
            else:
                snapshot = _snapshot(name, revision)
                commit = snapshot.name if snapshot else self._listing(ref).commit
            self._commits[ref] = commit
        return self._commits[ref]

    def parameters(self, ref: str) -> float | None:
        """The number of a model's parameters, if it is known. Nothing is downloaded."""
        name = ModelRef.parse(ref).name
        if name in KNOWN_PARAMETERS:
            return KNOWN_PARAMETERS[name]
        if ref not in self._parameters and (folder := self.on_disk(ref)):
            self._parameters[ref] = checkpoint.parameters(folder) or None
        return self._parameters[ref] if ref in self._parameters else self._listing(ref).parameters

    def sizes(self, ref: str) -> tuple[float | None, int | None]:
        """A model's parameters, and the bytes that are still to be downloaded, where known."""
        return self.parameters(ref), 0 if self.on_disk(ref) else self._listing(ref).size

    def on_disk(self, ref: str, weights: bool = True) -> Path | None:
        """The model's folder, if it holds all of the weights, or else of the tokenizer."""
        name = ModelRef.parse(ref).name
        local = Path(name).expanduser()
        folder = local if local.is_dir() else _snapshot(name, self.commit(ref))
        if folder is None:
            return None
        files = [path.name for path in folder.iterdir()]
        whole = self._whole(ref, folder) if weights else _has(files, _VOCABULARIES)
        if not whole and folder == local:
            raise self._lacks(ref, files, weights)
        return folder if whole else None

    def check(self, ref: str, weights: bool = True) -> None:
        """Raise `ModelUnavailableError` unless the model is on disk or the hub has it."""
        if not self.on_disk(ref, weights):
            self._offered(ref, weights)

    def fetch(self, ref: str, weights: bool = True) -> Path:
        """The folder with the model's weights or its tokenizer, downloaded if need be."""
        if folder := self.on_disk(ref, weights):
            return folder
        entry = self._offered(ref, weights)
        # The small files go first, so that a folder with whole weights is a whole folder.
        folder = self._download(ref, _SMALL_FILES)
        if entry:
            names = checkpoint.shards(folder / entry) if entry.endswith(INDEX) else [entry]
            self._download(ref, [glob.escape(name) for name in names])
        return folder

    def file(self, ref: str, name: str) -> Path:
        """One file of a folder or of a hub repository, downloaded if need be."""
        if (folder := Path(ref).expanduser()).is_dir():
            return folder / name
        try:
            return Path(
                hub.hf_hub_download(ModelRef.parse(ref).name, name, revision=self.commit(ref))
            )
        except Exception as error:
            raise ModelUnavailableError(
                f"{name} cannot be had from {ref} ({first_line(error)})"
            ) from error

    def _download(self, ref: str, patterns: list[str]) -> Path:
        name, commit = ModelRef.parse(ref).name, self.commit(ref)
        try:
            return Path(hub.snapshot_download(name, revision=commit, allow_patterns=patterns))
        except Exception as error:
            raise ModelUnavailableError(
                f"the download of {name} failed ({first_line(error)}); run again to resume"
            ) from error

    def _may_unpickle(self, ref: str) -> bool:
        return self.allow_pickle or (ModelRef.parse(ref).name, self.commit(ref)) in TRUSTED

    def _whole(self, ref: str, folder: Path) -> bool:
        files = checkpoint.weight_files(folder)
        if not files or not all(file.is_file() for file in [folder / "config.json", *files]):
            return False
        return not any(map(checkpoint.is_pickle, files)) or self._may_unpickle(ref)

    def _offered(self, ref: str, weights: bool) -> str | None:
        """The hub's file that holds or lists the weights, if they are wanted."""
        files = self._listing(ref).files
        if not weights and _has(files, _VOCABULARIES):
            return None
        singles = [SAFE, PICKLED] if self._may_unpickle(ref) else [SAFE]
        for entry in (single + end for single in singles for end in ("", INDEX)):
            if weights and entry in files:
                return entry
        raise self._lacks(ref, list(files), weights)

    def _lacks(self, ref: str, files: list[str], weights: bool) -> ModelUnavailableError:
        if weights and _has(files, [PICKLED, PICKLED + INDEX]) and not self._may_unpickle(ref):
            return ModelUnavailableError(
                f"model {ref} has only pickled weights; if you trust it, pass allow_pickle=true"
            )
        what = "config.json and safetensors weights" if weights else "a tokenizer"
        return ModelUnavailableError(f"model {ref} lacks {what}; name a transformers checkpoint")

    def _listing(self, ref: str) -> Listing:
        if ref not in self._listings:
            name, revision = ModelRef.parse(ref)
            try:
                info: Any = hub.HfApi().model_info(name, revision=revision, timeout=30)
            except Exception as error:
                raise ModelUnavailableError(
                    f"model {ref} is not a folder and cannot be had from the Hugging Face hub "
                    f"({first_line(error)}); check its name, the network and HF_TOKEN"
                ) from error
            self._listings[ref] = Listing(
                info.sha,
                tuple(file.rfilename for file in info.siblings or ()),
                info.safetensors.total if info.safetensors else None,
                _size(info.safetensors.parameters) if info.safetensors else None,
            )
        return self._listings[ref]


def _size(parameters: dict[str, int]) -> int:
    """From the count of each type, whose name, such as BF16, has its bits."""
    bits = {name: re.search(r"\d+", name) for name in parameters}
    return sum(
        parameters[name] * int(match[0] if match else 8) // 8 for name, match in bits.items()
    )


def _snapshot(name: str, revision: str | None) -> Path | None:
    """The revision's folder in the hub's local cache. No request is made."""
    try:
        config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
    except ValueError:  # Not a name that the hub allows; asking the hub gives the message.
        return None
    return Path(config).parent if isinstance(config, str) else None
