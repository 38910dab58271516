"""Plain-text tools that methods and the quality gate share."""

import re
import unicodedata
from functools import cache
from typing import Any

THINKING = "<think>"
_ABBREVIATIONS = (
    "mr mrs ms dr prof st sr jr gen gov sen rep lt col sgt capt rev no vs e.g i.e u.s u.k"
)
# Han, kana and their punctuation; then Thai, Lao, Tibetan, Myanmar, Khmer, Tai, Javanese and Yi.
_CJK = r"\u3001-\u312f\u31f0-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
_UNSPACED = re.compile(
    rf"[{_CJK}\u0e00-\u109f\u1780-\u17ff\u1950-\u1aaf\ua980-\ua9df\ua000-\ua4cf]"
)
_NEEDLESS_SPACE = re.compile(rf"(?<=[{_CJK}]) | (?=[{_CJK}])")

# How an assistant introduces a rewrite: "Sure, here is the text:", "Rewritten version:", "OUTPUT:".
PREAMBLE = re.compile(
    r"""\A\s*(?:
        (?:(?:sure|certainly|of\ course|okay|ok|absolutely|alright)\b[^\n:]{0,60}?[,.!]\s*)?
            here(?:['’]s|\ is|\ are|\ you\ go)\b[^\n:]{0,120}:
      | (?:sure|certainly|of\ course|absolutely)\b[^\n]{0,100}
            \b(?:re(?:phras|writ|word)|paraphras)[^\n]{0,100}(?::|\n)
      | (?:sure|certainly|of\ course)[!.]?[ \t]*\n
      | \W{0,3}(?:output|input|paraphrase|rewrite|text\ message
            |(?:rewritten|rephrased|paraphrased|revised)(?:\ \w+){0,2})\W{0,3}:\**
    )\s*""",
    re.IGNORECASE | re.VERBOSE,
)


@cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends, by NLTK's Punkt rules. No trained model is fetched."""
    return list(_punkt().span_tokenize(text))


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def pieces(text: str) -> list[str]:
    """Its words, each with a space after it, or its pairs of characters if it has no spaces."""
    return re.findall("..?", text) if is_unspaced(text) else [f"{w} " for w in text.split()]


@cache
def look_alikes() -> dict[str, str]:
    """Cyrillic and Greek letters that Unicode lists as confusable with a Latin one."""
    from confusable_homoglyphs.confusables import confusables_data

    twins = {}
    # Unicode folds I into l, so letters of the same case are matched first.
    for latin in "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ":
        for entry in confusables_data.get("l" if latin == "I" else latin, ()):
            other = entry["c"]
            script = entry["n"].startswith(("CYRILLIC", "GREEK"))
            if (
                script
                and len(other) == 1
                and (other not in twins or other.isupper() == latin.isupper())
            ):
                twins[other] = latin
    return twins


@cache
def _folding() -> dict[int, str]:
    return {ord(other): latin for other, latin in look_alikes().items()}


def normalise(text: str, fold: bool = True) -> str:
    """The text as it looks: NFKC, Latin for look-alikes, nothing invisible, single spaces."""
    if not text.isascii():
        latin = _folding() if fold else {}
        text = unicodedata.normalize("NFKC", text.translate(latin)).translate(latin)
        for invisible in [c for c in set(text) if unicodedata.category(c) == "Cf"]:
            text = text.replace(invisible, "")
    return " ".join(text.split())


def is_blank(text: str) -> bool:
    """Whether it has only spaces and invisible characters."""
    return all(c.isspace() or unicodedata.category(c) == "Cf" for c in text)


def is_unspaced(text: str) -> bool:
    """Whether it is mostly in a script without spaces, so that its words cannot be counted."""
    return not text.isascii() and len(_UNSPACED.findall(text)) > len(text.split())


def single_spaced(text: str) -> str:
    """A text with no space where Chinese and Japanese have none, and single ones elsewhere."""
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))


def strip_thinking(reply: str, unclosed: bool = True) -> str:
    """A reply without a reasoning model's thinking. `unclosed` also drops what was cut off."""
    reply = reply.rpartition("</think>")[2]
    return reply.partition(THINKING)[0] if unclosed else reply


def excerpt(text: str) -> str:
    """The start of a text, for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
