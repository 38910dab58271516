"""The standard datasets: which documents of which corpora they hold."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal

from ...runtime import Runtime
from ..dataset import Dataset, Row, Source
from . import apt_eval, dna, hart, liang
from .agt import Agt
from .detectrl import DetectRl
from .documents import Documents
from .gecscore import GecScore
from .mgteval import MgtEval
from .outfox import Outfox
from .rows import DIPPER, HUMAN_EDIT, HUMANIZER, PARAPHRASE, UNALIGNED, Rows
from .small import small

_GLUED = re.compile(r"[a-z]{3}[A-Z][a-z]{2}")  # A heading that lost its line break.
_SPACED_HYPHEN = re.compile(r"\w - \w")


@dataclass(frozen=True)
class _Share:
    """What a corpus gives, for each of its domains, generators and humanizers."""

    corpus: Dataset
    test: int
    dev: int
    twins: bool = True  # If not, a machine text gets an unused human text of its domain.


def _copa(sources: Mapping[str, Source], data_dir: Path, rt: Runtime) -> Dataset:
    rows = Rows("copa")
    for domain, source in sources.items():
        pairs = source.load(data_dir, rt)
        for i, (human, twin) in enumerate(zip(pairs.human, pairs.machine, strict=True)):
            key = f"{domain}{i}"
            rows.add_human(key, human.text, domain)
            rows.add_machine(key, twin.text, domain, "gpt-3.5-turbo", rewrites=twin.rewrites)
    return rows.dataset()


def _only(corpus: Dataset, keeps: Callable[[Row], bool]) -> Dataset:
    return replace(corpus, machine=[*filter(keeps, corpus.machine)])


def _shares(copa: Mapping[str, Source], data_dir: Path, rt: Runtime) -> list[_Share]:
    def load(source: Source) -> Dataset:
        return source.load(data_dir, rt)

    gecscore, detectrl = (
        load(source).where(lambda row: not _GLUED.search(row.text))
        for source in (GecScore(), DetectRl())
    )
    # DetectRL's human abstracts have glued words, and the other corpora have enough news.
    detectrl = _only(detectrl, lambda row: row.domain in ("stories", "reviews"))
    # HC3 puts spaces around hyphens, which then cannot be told from dashes.
    agt = load(Agt()).where(lambda row: not _SPACED_HYPHEN.search(row.text))
    # A human text is not used if it is the source of one of the paraphrases.
    mgteval = load(MgtEval())
    paraphrased = {row.document for row in mgteval.machine}
    mgteval = replace(mgteval, human=[r for r in mgteval.human if r.document not in paraphrased])
    humanized = load(hart.Hart())
    by_tools = _only(humanized, lambda row: HUMANIZER in row.rewrites)
    return [
        _Share(_copa(copa, data_dir, rt), 100, 25),
        _Share(gecscore, 60, 15),
        # Its stories drop out, as they have no human twins.
        _Share(_only(load(dna.Dna()), lambda row: DIPPER in row.rewrites), 80, 20),
        _Share(_only(detectrl, lambda row: bool(row.rewrites)), 28, 7, twins=False),
        _Share(mgteval, 60, 15, twins=False),
        _Share(_only(agt, lambda row: row.tags["generator"] == "deepseek-r1"), 20, 5),
        _Share(_only(agt, lambda row: row.tags["generator"] == "gpt-4.5"), 70, 15),
        _Share(load(Outfox(["test"], evasive=False)), 140, 0),
        _Share(load(Outfox(["valid"])), 0, 35),
        _Share(_only(by_tools, lambda row: "test" in row.id), 20, 0, twins=False),
        _Share(_only(by_tools, lambda row: "dev" in row.id), 0, 5, twins=False),
        _Share(_only(humanized, lambda row: HUMAN_EDIT in row.rewrites), 25, 15, twins=False),
    ]


def _pairs(share: _Share, rows: Sequence[Row], made: Documents) -> Iterator[tuple[Row, Row]]:
    """The new documents that machine texts of one domain give, in the order of their file."""
    humans = [row for row in share.corpus.human if row.domain == rows[0].domain]
    twins, spare = {row.document: row for row in reversed(humans)}, filter(made.is_spare, humans)
    human = None
    for machine in rows:
        human = twins.get(machine.document) if share.twins else human or next(spare)
        if human and (pair := made.pair(human, machine)):
            yield pair
            human = None


def _part(shares: Sequence[_Share], part: Literal["test", "dev"], made: Documents) -> Dataset:
    pairs: list[tuple[Row, Row]] = []
    for share in shares:
        groups = defaultdict(list)
        for row in share.corpus.machine:
            groups[row.domain, row.tags["generator"], row.tags.get(HUMANIZER)].append(row)
        for rows in groups.values():
            pairs += islice(_pairs(share, rows, made), getattr(share, part))
    return Dataset([human for human, _ in pairs], [machine for _, machine in pairs])


def _apart(data_dir: Path, rt: Runtime, made: Documents) -> list[Row]:
    essays, polished = liang.Liang().load(data_dir, rt), apt_eval.AptEval().load(data_dir, rt)
    documents = defaultdict(list)
    for rows, group in (
        (essays.human, None),
        (essays.machine, "polished_non_native"),
        (polished.human, "before_polishing"),
        (polished.machine, "polished"),
    ):
        for row in rows:
            documents[row.document].append(replace(row, domain=group or row.domain))
    return [row for rows in documents.values() for row in made.forms(rows)]


def _with_notes(dataset: Dataset) -> Dataset:
    paraphrases = sum(row.tags["kind"] == PARAPHRASE for row in dataset.machine)
    notes = [
        "Every text has lost its formatting and its first sentence. A document's texts are cut to "
        "one length, of 40 to 200 words.",
        f"{paraphrases} of the {len(dataset.machine):,} machine texts, those from MGTEval, are a "
        "model's paraphrase of a human text.",
        dna.STAND_INS,
        hart.BORROWED,
        "In DetectRL's and MGTEval's documents too, the human text only shares the domain.",
        UNALIGNED,
        dna.LICENCE,
    ]
    if any(row.domain == "school_essays" for row in dataset.apart):
        notes.append(liang.PLACEHOLDERS)
    if any(row.domain == "before_polishing" for row in dataset.apart):
        notes.append(apt_eval.LOWER_CASE)
    return replace(dataset, notes=notes)


@dataclass(frozen=True)
class Standard:
    """The texts that stand apart are chosen first, then the test part, then the dev part."""

    part: Literal["test", "dev", "small"]
    copa: Mapping[str, Source]  # The CoPA paper's dataset for each domain.

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        shares, made = _shares(self.copa, data_dir, rt), Documents()
        apart = _apart(data_dir, rt, made)
        test = replace(_part(shares, "test", made), apart=apart)
        if self.part == "dev":
            return _with_notes(_part(shares, "dev", made))
        return _with_notes(small(test) if self.part == "small" else test)
