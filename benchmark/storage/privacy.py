"""What no result holds, and what is taken out of one before it leaves the machine."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from pathlib import PurePath
from typing import Any

from .hashes import digest

# The folders of a path inside an override's list, quotes or braces. A URL's `//` starts none.
_FOLDERS_INSIDE = re.compile(r"""(?<=[\[,'"=:])(?!//)(?:~|\.{0,2})/(?:[^/,'"\]}]+/)*""")
_ROOTED = re.compile(r"(~([a-z_][\w.-]*)?|\.{0,2}|[A-Za-z]:)[/\\]")
# These three read a name as lower-case words, with a dot after each level.
_SECRET_NAME = re.compile(
    r"\b(api|access|auth|app|private|secret|session|refresh|bearer|hf)?(keys?|tokens?)[ \d]*\."
    r"|\b(o?auth|authori[sz]ation|authentication|bearer|cookies?|creds|jwt|pass|pwd)[ \d]*\."
    r"|(api ?keys?|secrets?|pass(word|wd|phrase)s?|credentials?)\b"
)
_ABOUT_A_SECRET = re.compile(r"\b(env|var|file|path|(stop|special) tokens)\.$")
_COUNT = re.compile(r"\b(tokens|per token)\.$")
_SECRET_VALUE = re.compile(r"\bBearer [\w.~+/=-]+$|\b(sk-|hf_|ghp_|AIza)[A-Za-z0-9-]{20}[\w-]*")
_NO_SECRET = re.compile(r"|null|true|false|hidden-[0-9a-f]{6}|(\w+ )?\$\{[^,]*(,\s*(null|''))?\}")
_IN_ADDRESS = re.compile(
    r"(?<=://)[^/\s'\"]*@|(?<=[?&])[\w-]*(key|token|secret|sig\w*|password|auth)=[^&\s'\"]*", re.I
)
_FIELD = re.compile(r"""(?<![\w.$-])([\w.-]+)\\?['"]?\s*:\s*""")
_PIECE = re.compile(r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|.""", re.S)


def _is_secret(name: str, value: Any) -> bool:
    words = re.sub(r"[_-]|(?<=[a-z])(?=[A-Z0-9])", " ", name).lower() + "."
    text = str(value).strip("'\"")
    if value is None or isinstance(value, bool) or _NO_SECRET.fullmatch(text):
        return False
    if _COUNT.search(words) and re.fullmatch(r"[\d\s.,()\[\]]+|(range|choice)\(.*", text):
        return False
    return bool(_SECRET_NAME.search(words) and not _ABOUT_A_SECRET.search(words))


def _hidden(value: Any) -> str:
    """The hash keeps apart two results that differ only in a key, such as a watermark's."""
    return f"hidden-{digest(value)[:6]}"


def _value_end(text: str, start: int) -> int:
    depth = 0
    for piece in _PIECE.finditer(text, start):
        if not depth and piece[0] in (",", "]", "}"):
            return piece.start()
        depth += (piece[0] in ("[", "{")) - (piece[0] in ("]", "}"))
    return len(text)


def _without_fields(text: str) -> str:
    """A dictionary as an override or JSON writes it, with each secret field's value hidden."""
    at = 0
    while field := _FIELD.search(text, at):
        at, end = field.end(), _value_end(text, field.end())
        if _is_secret(field[1], text[at:end].strip()):
            text = text[:at] + _hidden(text[at:end]) + text[end:]
    return text


def without_secret(name: str, value: Any) -> Any:
    """A setting's value, hidden if its name says so, and else less the secrets that it holds."""
    if isinstance(value, list):
        # In a header's pair, and after a flag, the item before is the name.
        before = (str(v) if len(value) == 2 or str(v).startswith("-") else "" for v in value)
        names = (n if re.fullmatch(r"-[\w-]+|[\w-]*[A-Z-][\w-]*", n) else "" for n in before)
        pairs = zip(["", *names], value, strict=False)
        return [without_secret(f"{name}.{own}".rstrip("."), item) for own, item in pairs]
    if _is_secret(name, value):
        return _hidden(value)
    if not isinstance(value, str):
        return value
    if re.match(r"""['"]?(\w+\()?[\[{]""", value):
        value = _without_fields(value)
    return _SECRET_VALUE.sub(lambda secret: _hidden(secret[0]), _IN_ADDRESS.sub("", value))


def without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Flat settings. What is hidden already stays as it is."""
    return {name: without_secret(name, value) for name, value in settings.items()}


def safe_override(word: str) -> str:
    name, equals, value = word.partition("=")
    setting = re.sub(r"^[+~]*(dataset|attack|detector)\.[^.]*", "", name)  # Any name is a method's.
    return f"{name}{equals}{without_secret(setting, value)}"


def safe_command(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    safe = [*map(safe_override, words)]
    return command if safe == words else shlex.join(safe)


def without_paths(value: Any) -> Any:
    """Plain data, or a record of it, in which each local path is cut down to its last part."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **without_paths(vars(value)))
    if isinstance(value, Mapping):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [without_paths(item) for item in value]
    if isinstance(value, str) and re.search(r"[/\\]", value):
        if _ROOTED.match(value) or os.path.lexists(value):
            return PurePath(value).name
        return _FOLDERS_INSIDE.sub("", value)
    return value
