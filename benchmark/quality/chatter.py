"""Words that a paraphraser says about its task, which are no part of a rewrite."""

import re

from ..text import PREAMBLE

_TASK = r"re(?:writ|wrot|phras|word|vis)|paraphras"
_REFUSAL = re.compile(
    r"\b(?:as an ai\b|I(?:['’]m| am) (?:sorry|unable|not able)"
    r"|I (?:can(?:['’]t|not)|won['’]t|apologi[sz]e))"
    r"[^.!?]{0,80}"
    rf"\b(?:(?:help|assist)(?: you)?(?: with|\.)|comply|request|{_TASK}|language model)",
    re.IGNORECASE,
)
# "Here's the trouble:" opens a sentence. An opening is a preamble if it has one of these.
_OF_THE_TASK = re.compile(
    rf"\b(?:{_TASK}|version|text|passage|output|input|sure|certainly|of course|you go|my take"
    r"|attempt|human)",
    re.IGNORECASE,
)
_PATTERNS = {
    # INPUT and OUTPUT, in capitals, are those of CoPA's prompt.
    "echoes the prompt": re.compile(
        r"\b(?:INPUT|OUTPUT)\b"
        r"|(?i:\b(?:re(?:write|phrase)|paraphrase) (?:the following|this|it in)\b"
        r"|repeat the following)"
    ),
    # Dipper's, T5's and those of chat templates.
    "control tags": re.compile(
        r"\blexical ?= ?\d+|</?(?:sent|s|pad|unk|think|extra_id_\d+)>|<\|\w+\|>|\[/?INST\]"
    ),
}
_SIGN_OFF = re.compile(
    r"\bhope (?:this|that|it) helps|\b(?:let me know|tell me) (?:if|whether) "
    r"(?:you(?:['’]d| would)? (?:like|need|want|have)|there['’]?s? ?(?:is )?anything)"
    r"|\bfeel free to (?:ask|adjust|modify|tweak)|\bwould you like me to|\bis there anything else",
    re.IGNORECASE,
)


def _preamble(original: str, rewrite: str) -> bool:
    opening = PREAMBLE.match(rewrite)
    if not opening or PREAMBLE.match(original):
        return False
    return any(word.lower() not in original.lower() for word in _OF_THE_TASK.findall(opening[0]))


def chatter(original: str, rewrite: str) -> str | None:
    """The kind that the rewrite has and the original lacks, if any."""
    if _REFUSAL.search(rewrite[:300]) and not _REFUSAL.search(original):
        return "refusal"
    if _preamble(original, rewrite):
        return "preamble"
    if _SIGN_OFF.search(rewrite[-170:]) and not _SIGN_OFF.search(original):
        return "sign-off"
    new = (kind for kind, p in _PATTERNS.items() if p.search(rewrite) and not p.search(original))
    return next(new, None)
