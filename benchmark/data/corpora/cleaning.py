"""Taking out of a text the formatting that would give its class or its source away."""

import html
import re
import unicodedata

MOST_WORDS, FEWEST_WORDS = 200, 40
_STEPS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[‘’]", "'"),
        # Invisible characters, and what a wrong decoding left before a pound sign.
        (r"[\xad\u200b-\u200f\u2060\ufeff]|Â(?=£)", ""),
        # Links, headings, list markers, labels, double quotes and markdown.
        (r"\[([^][]*)\] ?\([^()]*\)", r"\1"),
        (r'(?m)^\s*(#.*|Title:.*|[-•]|\d+\.)\s|Abstract:|["“”*#`•]|---+|_URL_\d+_', " "),
        (r"Media playback is (not |un)supported on (this|your) device", " "),  # From BBC pages.
        # An assistant's preamble, also after a paraphrase or a translation.
        (
            r"(?i)\A(?=[^:]{0,160}:)(?![^:]*(apolog|provide me|need))[^:]*\b(story|narrative|piece|"
            r"review|comment|article|essay|introduction|text|prompt|sentences?|continu\w+|expand)"
            r"\b[^:]*:",
            "",
        ),
        # Where a line break was lost: a bare n, a list marker, or two sentences glued together.
        (r"\bn+(?=[A-Z])", " "),
        (r"(?<=[a-z)][.!?:])(\d+\.|-) ", " "),
        (r"([a-z\d)%' ][.!?:]|[A-Z]{2}\.(?=[A-Z][a-z]))(?=[A-Z])", r"\1 "),
        (r"\s+", " "),
        # Contractions that a tokeniser split, and then single quotes.
        (r"(?i)\b(?: ' ?|' )(?=([stdm]|re|ve|ll|clock)\b)", "'"),
        (r"'(?:(?<!\w')(?!s\b)|(?<![sS]')(?!\w))", " "),
        (r"\b(gon|wan) na\b", r"\1na"),
        # The other spaces that a tokeniser leaves.
        (r"  +", " "),
        (r" (?:(?=[.,;:!?)%]|n't)|(?<=\( )|(?<=\w )(?=-[A-Za-z]))", ""),
        (r" (?:(?<=\$ )(?=\d)|(?<=\d, )(?=000\b)|(?<=\d: )(?=\d\d\b))", ""),
    )
]
# A text with one of these cannot be mended, in either class.
_MARKUP = re.compile(
    r"[\\{}^_|<>]|\$[^\d]|\d\$"  # LaTeX, code and control tags.
    r"|\[[^\d]|http|www\."  # Placeholders such as [Date], and addresses.
    r"|[^ -~£°-ſ–—€]|[ÂÃ]|â€|u00|\bnn\b|[.!?]n\b"  # Other scripts, and wrong decodings.
    r"|\d\. \d"  # A number that a tokeniser may have split.
    r"|Attempt (missed|saved|blocked)|Foul by "  # Match reports that a program wrote.
)
_ASSISTANT = re.compile(
    r"\b(as an ai|as a (fiction writer|language model)"
    # It refuses.
    r"|i apologize|i'm sorry, but|feel comfortable (continu|writ|generat|provid|creat)"
    r"|i can(not|'t) (assist|write|create|fulfill|provide|continue|generate)"
    r"|i don't have (access|specific|complete|enough|any info|the complete)"
    # It asks for more, or offers more.
    r"|(please|could you|can you) provide|more (context|information) (about|to)"
    r"|(provide|need|without) (\w+ ){0,3}context\b|need (a little |a bit )?more (info|detail)"
    r"|would you like|like me to|let me know|i'd be happy to"
    # It talks about its task.
    r"|you('ve)? provided|(writing|the|this|your) prompt|continuation|option \d"
    r"|continue (the|this) (story|sentence|review|article)|possible (direction|scenario)s"
    r"|(article|text|story|passage) (likely|would|could|might)|breakdown of what)"
)
_COMMON = (
    "the of and to in is that it for i was with as you he she this are be we they by from at not "
    "have has but or his her their my can which"
)
_ENGLISH = frozenset(_COMMON.split())
_SENTENCE_END = re.compile(
    r"[.!?](?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\bMrs\.)(?<!\bProf\.) (?=[A-Z])"
)


def clean(text: str) -> str:
    text = unicodedata.normalize("NFKC", html.unescape(text))
    for pattern, replacement in _STEPS:
        text = pattern.sub(replacement, text)
    return text.strip()


def prose(text: str) -> str:
    """The cleaned text, or nothing if it is anything other than plain English prose."""
    text = clean(text)
    words = (lower := text.lower()).split()
    foreign = 20 * sum(map(_ENGLISH.__contains__, words)) < len(words)
    return "" if foreign or _MARKUP.search(text) or _ASSISTANT.search(lower) else text


def body(text: str, twin: str = "") -> list[str]:
    """The words after the first sentence, and after any next ones that start as in `twin`.

    A model that continues a human text repeats its opening, which may be several sentences.
    """
    for end in _SENTENCE_END.finditer(text):
        words = text[end.end() :].split()
        if " ".join(words[:4]) not in twin:
            return words
    return []


def cut(bodies: list[list[str]]) -> list[str] | None:
    """Texts of one length, none of which reaches its end. None if they would be too short."""
    length = min(MOST_WORDS, min(map(len, bodies)) - 3)
    return [" ".join(words[:length]) for words in bodies] if length >= FEWEST_WORDS else None
