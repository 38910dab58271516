"""Whether a rewrite says what its original says, and no more, from the claims of both."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, groupby
from typing import Any

from ..plugins import versioned
from .claims import Claim, Reader

# The likeness under which a claim has nothing to do with its passage, is too far from it to have
# a place in the order, to be a changed copy of it, and to have been kept without being a match.
_FOREIGN, _PLACED, _COPIED, _KEPT = 0.2, 0.3, 0.4, 0.55


def _share(claims: Sequence[Claim], weight: Callable[[Claim], float]) -> float:
    return sum(claim.words * weight(claim) for claim in claims) / sum(c.words for c in claims)


def _longest(claims: Sequence[Claim], flags: Iterable[bool]) -> int:
    """The words of the longest run of flagged claims."""
    runs = groupby(zip(flags, claims, strict=True), key=lambda pair: pair[0])
    return max((sum(claim.words for _, claim in run) for flag, run in runs if flag), default=0)


def _gap(original: Sequence[Claim], rewrite: Sequence[Claim]) -> float:
    """The longest stretch that is left out, against the rewrite's length. A summary has none."""
    matched = {claim.match for claim in rewrite}
    lost = (at not in matched and claim.likeness < _KEPT for at, claim in enumerate(original))
    return _longest(original, lost) / sum(claim.words for claim in rewrite)


def _disorder(rewrite: Sequence[Claim]) -> float:
    """The share of pairs of claims that have changed places, if over two have."""
    places = [claim.match for claim in rewrite if claim.likeness > _PLACED]
    turned = Counter(a > b for a, b in combinations(places, 2) if a != b)
    return turned[True] / turned.total() if turned[True] > 2 else 0.0


def _changed_facts(rewrite: Sequence[Claim]) -> float:
    """The share of names and numbers that were replaced, in claims that then do not follow."""
    changed = (c for c in rewrite if c.entailed < 0.5 and c.likeness > _COPIED)
    facts = sum(claim.names + claim.numbers for claim in rewrite)
    return sum(claim.other_names + claim.other_numbers for claim in changed) / max(facts, 1)


@versioned("meaning", 1)
class Meaning:
    """docs/quality.md has each limit's meaning, and the errors that they give."""

    reader: Reader
    max_contradicted: float
    max_changed_facts: float
    max_changed_numbers: float
    max_gap: float
    max_added_words: int
    max_disorder: float
    min_entailed: float

    def fault(self, *sides: Sequence[Sequence[Any]]) -> str | None:
        """From what `reader` gave for a pair."""
        original, rewrite = ([Claim(*claim) for claim in side] for side in sides)
        both, foreign = original + rewrite, [claim.likeness < _FOREIGN for claim in rewrite]
        numbers = sum(c.other_numbers for c in rewrite) / max(sum(c.numbers for c in rewrite), 1)
        faults = {
            "leaves out a part": _gap(original, rewrite) > self.max_gap,
            "adds to the text": foreign[-1] or _longest(rewrite, foreign) > self.max_added_words,
            "changes facts": numbers > self.max_changed_numbers
            or _changed_facts(rewrite) > self.max_changed_facts,
            "contradicts": _share(both, lambda c: c.contradicted > 0.5) > self.max_contradicted,
            "out of order": _disorder(rewrite) > self.max_disorder,
            "says something else": _share(both, lambda c: c.entailed) < self.min_entailed,
        }
        return next((name for name, holds in faults.items() if holds), None)
