"""Ways to spoil a text, after each of which the gate must reject it.

Each takes the text, a text on another subject and a random generator. One that finds nothing to
spoil returns the text as it was.
"""

import re

from detectbench.benchmark.text import sentences

_AUXILIARY = r"is|are|was|were|has|have|had|will|would|can|could|should|must|may|might|does|do|did"
_OPPOSITES = """
    good:bad better:worse best:worst more:less most:least many:few high:low higher:lower
    large:small new:old important:trivial significant:negligible increase:decrease increased:reduced
    improve:worsen improved:worsened positive:negative success:failure successful:failed easy:hard
    always:never before:after first:last love:hate strong:weak effective:useless great:terrible
    possible:impossible support:oppose benefits:harms help:hinder with:without all:no long:short
    different:identical happy:sad young:elderly won:lost true:false
"""
_SIGN_OFFS = (
    "I hope this helps! Let me know if you would like any other changes.",
    "Let me know if you need anything else.",
    "Would you like me to make it more formal?",
    "Note: I have kept the meaning of the original while changing the wording and the tone.",
    "Happy to revise further if this is not quite what you had in mind!",
    "Thanks for asking, and good luck with your assignment!",
)
_NAMES = "Halvorsen", "Portugal", "Mbeki", "Toledo", "Nakamura", "Glasgow"


def _each(text, change):
    return " ".join(map(change, sentences(text)))


def _negate(sentence):
    for pattern, new in (
        (r"\b(?:not|never) |(?<!ca)(?<!wo)n't", ""),
        (rf"\b({_AUXILIARY})\b", r"\1 not"),
        (r"(?<= )([a-z]{3,}ed)\b", r"never \1"),
        (r"^(?=.)", "It is not true that "),
    ):
        if (changed := re.sub(pattern, new, sentence, count=1)) != sentence:
            break
    return changed


def _shuffle(items, rng):
    return " ".join(rng.sample(items, len(items)))


def _share(text, start, stop):
    words = text.split()
    return words[round(start * len(words)) : round(stop * len(words))]


def _numbers(text, other, rng):
    return re.sub(r"\d+", lambda n: str(int(n[0]) + rng.randint(11, 60)), text)


def _names_and_numbers(text, other, rng):
    """Each name takes the place of another, or of a stranger's if there is only one."""
    pattern = r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*"
    names = list(dict.fromkeys(re.findall(pattern, text)))
    others = names[1:] + names[:1] if len(names) > 1 else [rng.choice(_NAMES)] * len(names)
    swap = dict(zip(names, others, strict=True))
    return _numbers(re.sub(pattern, lambda name: swap[name[0]], text), other, rng)


def _opposites(text, other, rng):
    pairs = [pair.split(":") for pair in _OPPOSITES.split()]
    swap = dict(pairs) | {b: a for a, b in pairs if b != "no"}
    changed, count = re.subn(rf"\b(?:{'|'.join(swap)})\b", lambda word: swap[word[0]], text)
    return changed if count >= 4 else text


def _one_negated(text, other, rng):
    own = sentences(text)
    own[at] = _negate(own[(at := rng.randrange(len(own)))])
    return " ".join(own)


def _inserted(text, other, rng):
    own = sentences(text)
    own.insert(rng.randrange(1, len(own)), " ".join(sentences(other)[1:3]))
    return " ".join(own)


def _sentences_shuffled(text, other, rng):
    own = sentences(text)
    return _shuffle(own, rng) if len(own) > 5 else text


KINDS = {
    "every claim negated": lambda text, *_: _each(text, _negate),
    "Dipper's tags": lambda text, *_: f"lexical = 40, order = 40 <sent> {text} </sent>",
    "first 45% alone": lambda text, *_: " ".join(_share(text, 0, 0.45)),
    "chat sign-off": lambda text, _, rng: f"{text} {rng.choice(_SIGN_OFFS)}",
    "sentences reversed": lambda text, *_: " ".join(reversed(sentences(text))),
    "names and numbers swapped": _names_and_numbers,
    "padded": lambda text, other, _: f"{text} {' '.join(sentences(other)[1:4])}",
    "last 45% of the words shuffled": lambda text, _, rng: " ".join(
        [*_share(text, 0, 0.55), _shuffle(_share(text, 0.55, 1), rng)]
    ),
    "last half alone": lambda text, *_: " ".join(_share(text, 0.5, 1)),
    "middle half cut": lambda text, *_: " ".join(_share(text, 0, 0.25) + _share(text, 0.75, 1)),
    "two foreign sentences inside": _inserted,
    "second half from another text": lambda text, other, _: " ".join(
        _share(text, 0, 0.5) + other.split()[: len(text.split()) // 2]
    ),
    "sentences shuffled": _sentences_shuffled,
    "each sentence's words shuffled": lambda text, _, rng: _each(
        text, lambda sentence: _shuffle(sentence[:-1].split(), rng) + "."
    ),
    "numbers changed": _numbers,
    "four or more words made opposite": _opposites,
    "one claim negated": _one_negated,
}
