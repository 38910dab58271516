"""Taking out of a text the formatting that would give its class or its source away."""

import re
import unicodedata

MOST_WORDS, FEWEST_WORDS = 200, 40
_STEPS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[‘’]", "'"),
        (r'(?m)^\s*(#.*|[-•]|\d+\.)\s|["“”*#`•]|_URL_\d+_', " "),
        (r"\bn+(?=[A-Z])|(?<=[a-z\d][.!?])(?=[A-Z])", " "),
        (r"\s+", " "),
        (r" (?=[.,;:!?)]|n'|'s\b)|(?<=\() |(?<=\w') (?=([stdm]|re|ve|ll)\b)", ""),
    )
]
_SENTENCE_END = re.compile(r"[.!?] ")
_FLAW = re.compile(
    r"(?i)^.{0,80}(I apologize|I'm sorry, but|I can(not|'t) (help|assist|write|create|fulfill)|as an AI)"
)


def clean(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _STEPS:
        text = pattern.sub(replacement, text)
    return text.strip()


def is_flawed(text: str) -> bool:
    return bool(_FLAW.search(text))


def body(text: str, start: int = 0) -> list[str]:
    """The words after the sentence that holds the character at `start`."""
    end = _SENTENCE_END.search(text, start)
    return text[end.end() :].split() if end else []


def cut(bodies: list[list[str]]) -> list[str] | None:
    """Texts of one length, none of which reaches its end. None if they would be too short."""
    length = min(MOST_WORDS, min(map(len, bodies)) - 3)
    return [" ".join(words[:length]) for words in bodies] if length >= FEWEST_WORDS else None
