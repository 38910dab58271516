"""Which columns of a user's rows hold the texts, and which texts are the machine's."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from typing import Any

from ..errors import UserError
from ..plugins import STORED
from .dataset import Dataset, Row
from .records import KNOWN_LABEL, MAX_CHARACTERS, MAX_ROWS, TOO_MANY_ROWS, Record, key
from .text_files import EncodingError

log = logging.getLogger(__name__)
_GAPS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null"}  # As R, Excel, pandas and SQL write them.
# In M4's BLOOMZ files, `machine_text` starts with the prompt, so the reply's column comes first.
_PAIRS = (
    ("original", "sampled"),
    *product(("human_text", "abstract", "text"), ("machine_abstract", "machine_answer")),
    ("human_text", "machine_text"),
)
_UNNAMED = " "  # It starts a document that has no name yet, and no name can start with it.
_BINARY = {"0", "1", "true", "false"}
Layout = Callable[[Iterable[Record]], Dataset]


def _label(value: Any) -> str:
    return "" if value is None else _whole(key(value))


def _checked(where: str, text: Any, column: str) -> str:
    if not isinstance(text, str):
        raise UserError(f"{where} has no string under `{column}`")
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{where} has a text of over {MAX_CHARACTERS:,} characters")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise UserError(
                f"{where} has half of a surrogate pair, which is no character"
            ) from None
    return text


def text_of(where: str, row: Mapping[str, Any], column: str) -> str:
    return _checked(where, row.get(column), column)


def _texts(where: str, row: Mapping[str, Any], column: str) -> list[tuple[str, str]]:
    """A cell's text or list of texts, each with what tells its id from the others'."""
    if isinstance(cell := row.get(column), list | tuple):
        return [(f".{i}", _checked(where, text, column)) for i, text in enumerate(cell)]
    return [("", _checked(where, cell, column))]


def _name(row: Mapping[str, Any], *columns: str) -> str:
    """The first of these columns that the row fills."""
    for column in columns:
        if type(value := row.get(column)) is not str and isinstance(value, Mapping | Set):
            raise UserError(f"`{column}` needs a name or a number for each row, in a list")
        if value is not None and (name := str(value).strip()):
            return name
    return ""


def _whole(name: str) -> str:
    """A spreadsheet may have turned 1 into 1.0."""
    return name[:-2] if name.endswith(".0") and name[:-2].removeprefix("-").isdigit() else name


def _document(row: Mapping[str, Any], column: str) -> str:
    return "" if (name := _name(row, column)).lower() in _GAPS else _whole(name)


def _settled(human: Iterable[Row], machine: Iterable[Row], prefix: str) -> Dataset:
    """Name the documents that have none. `prefix` keeps them out of one that is spelled alike."""

    def settled(row: Row) -> Row:
        if not row.document.startswith(_UNNAMED):
            return row
        return Row(row.id, row.text, prefix + _whole(row.document[1:]), row.domain, row.rewrites)

    return Dataset([*map(settled, human)], [*map(settled, machine)])


def _limited(rows: Iterable[Record]) -> Iterator[Record]:
    for count, row in enumerate(rows):
        if count == MAX_ROWS:
            raise UserError(TOO_MANY_ROWS)
        yield row


@dataclass(frozen=True)
class Columns:
    """The names of the columns. docs/data.md describes the layouts."""

    text: str = "text"
    label: str = "label"
    id: str = "id"
    document: str = "document"
    domain: str = "domain"
    machine_label: Sequence[str] | None = None  # One label, or several.
    stored_attack: str | None = None
    human: str | None = None
    machine: str | None = None
    encoding: str | None = None
    borrowed: bool = False  # The names were given for another file, so this one may lack them.

    def __post_init__(self) -> None:
        if (self.human is None) != (self.machine is None):
            raise UserError("human= and machine= name a pair of columns, so give both")
        if self.human is not None and key(self.human) == key(self.machine):
            raise UserError(f"human= and machine= both name `{self.human}`; name two columns")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise UserError(
                f"encoding={self.encoding} is unknown; give a name such as cp1251, gbk or mac_roman"
            ) from None

    @property
    def option(self) -> str:
        """Where these settings are, for messages."""
        return "dataset.file"

    def layout(self, columns: Iterable[str]) -> Layout | None:
        def paired(*pairs: tuple[str, str]) -> list[tuple[tuple[str, str], Layout]]:
            return [(pair, partial(self._pairs, *pair)) for pair in pairs]

        layouts = [
            *(paired((key(self.human), key(self.machine))) if self.human else ()),
            ((key(self.text), key(self.label)), self._labelled),
            *paired(*_PAIRS),
            (("human_answers", "chatgpt_answers"), self._hc3),
            (("generation", "model"), self._raid),
        ]
        given = set(columns)
        return next((layout for names, layout in layouts if given.issuperset(names)), None)

    def fits(self, columns: Iterable[str]) -> bool:
        return self.layout(columns) is not None

    def dataset(self, rows: Iterable[Record]) -> Dataset:
        try:
            return self._dataset(_limited(rows))
        except EncodingError as error:
            raise UserError(
                f"{error}, or name its encoding, as in {self.option}.encoding=cp1252 (Western), "
                "cp1251 (Cyrillic), gbk (Chinese) or mac_roman"
            ) from None

    def _dataset(self, rows: Iterator[Record]) -> Dataset:
        if (first := next(rows, None)) is None:
            raise UserError("it has no rows")
        columns = dict.fromkeys(first[1])
        self._require(columns, "text", "label", "human", "machine")
        if (layout := self.layout(columns)) is None:
            raise UserError(
                f"it needs the columns `{self.text}` and `{self.label}`, or those of a known "
                f"layout, and has {', '.join(map(repr, columns)) or 'none'}; name yours with "
                f"{self.option}.text= and {self.option}.label=, or a pair of texts with "
                f"{self.option}.human= and {self.option}.machine="
            )
        if self.stored_attack is not None and layout != self._raid and not self.borrowed:
            raise UserError(f"it is not in RAID's layout, so leave out {self.option}.stored_attack")

        def noted(record: Record) -> Record:  # In JSON, any row may be the first to have a column.
            columns.update(record[1])
            return record

        dataset = layout(map(noted, chain([first], rows)))
        self._require(columns, "id", "document", "domain")
        return dataset

    def _named(self, setting: str) -> list[str]:
        """The setting's column, if it is not the default one."""
        name = getattr(self, setting)
        return [] if name == getattr(Columns, setting) else [key(name)]

    def _require(self, columns: Mapping[str, object], *settings: str) -> None:
        for setting in () if self.borrowed else settings:
            if not all(name in columns for name in self._named(setting)):
                raise UserError(
                    f"{self.option}.{setting}={getattr(self, setting)} names no column; choose "
                    f"from {', '.join(map(repr, columns))}"
                )

    def _pairs(self, first: str, second: str, rows: Iterable[Record]) -> Dataset:
        """A human text and its twin to a row, as in parallel lists, or lists of them as in M4."""
        human: dict[tuple[str, str], Row] = {}
        machine = []
        ids, documents, domains = self._named("id"), key(self.document), key(self.domain)
        named = False
        for position, (where, row) in enumerate(rows):
            name, domain = _name(row, *ids) or str(position), _name(row, domains, "source")
            # M4 repeats a human text for each model that wrote a twin of it.
            source = _document(row, "source_id")
            document = _document(row, documents) or (source and f"{domain} {source}")
            named = named or bool(document)
            document = document or _UNNAMED + name
            for part, text in _texts(where, row, first):
                human.setdefault((document, text), Row(name + part, text, document, domain))
            twins = _texts(where, row, second)
            rewrites: list[str | None] = [None] * len(twins)
            if "paraphrased" in row and "paraphrased" not in (first, second):
                rewrites = [text for _, text in _texts(where, row, "paraphrased")]
            if len(rewrites) != len(twins):
                raise UserError(f"{where} needs a text under `paraphrased` for each of `{second}`")
            for (part, text), rewrite in zip(twins, rewrites, strict=True):
                stored = frozendict() if rewrite is None else {STORED: rewrite}
                machine.append(Row(name + part, text, document, domain, stored))
        return _settled(human.values(), machine, "row " if named else "")

    def _hc3(self, rows: Iterable[Record]) -> Dataset:
        """A question to a row, with a list of answers of each class."""
        classes: dict[str, list[Row]] = {"human_answers": [], "chatgpt_answers": []}
        named = False
        for position, (where, row) in enumerate(rows):
            domain = _name(row, key(self.domain), "source")
            name = _name(row, *self._named("id")) or str(position)
            document = _document(row, key(self.document))
            named = named or bool(document)
            for column, gathered in classes.items():
                if not isinstance(row.get(column), list | tuple):
                    raise UserError(f"{where} has no list under `{column}`; save it as JSON Lines")
                gathered += [
                    Row(name + part, text, document or _UNNAMED + name, domain)
                    for part, text in _texts(where, row, column)
                ]
        return _settled(classes["human_answers"], classes["chatgpt_answers"], "row " * named)

    def _raid(self, rows: Iterable[Record]) -> Dataset:
        """RAID's attacked rows are no texts of their own. Those of `stored_attack` are rewrites."""
        human: list[Row] = []
        machine: list[Row] = []
        rewrites, attacked = {}, Counter[str]()
        for position, (where, row) in enumerate(rows):
            text, attack = text_of(where, row, "generation"), key(_name(row, "attack")) or "none"
            if attack != "none":
                attacked[attack] += 1
                if attack == self.stored_attack:
                    rewrites[_name(row, "adv_source_id")] = text
            elif not (model := key(_name(row, "model"))):
                raise UserError(f"{where} has no `model`")
            else:
                name = _name(row, key(self.id), "id") or str(position)
                document = _document(row, key(self.document)) or _document(row, "source_id")
                item = Row(name, text, document or name, _name(row, key(self.domain)))
                (human if model == "human" else machine).append(item)
        if self.stored_attack is not None:
            if lost := sum(row.id not in rewrites for row in machine):
                raise UserError(
                    f"{lost} machine texts have no row with the attack {self.stored_attack}; "
                    f"its attacks are {', '.join(attacked) or 'none'}"
                )
            machine = [replace(row, rewrites={STORED: rewrites[row.id]}) for row in machine]
        elif attacked:
            log.warning(
                "%d rows that RAID has attacked are left out; attack=stored with "
                "%s.stored_attack=%s replays one of its attacks",
                attacked.total(),
                self.option,
                min(attacked),
            )
        return Dataset(human, machine)

    def _labelled(self, rows: Iterable[Record]) -> Dataset:
        classes: tuple[dict[str, Row], dict[str, Row]] = {}, {}
        text, label, ids, documents, domains = map(
            key, (self.text, self.label, self.id, self.document, self.domain)
        )
        is_machine, has_ids, has_documents, no_id = self._labels(), False, False, ""
        for position, (where, row) in enumerate(rows):
            by_id = classes[is_machine(where, _label(row.get(label)))]
            has_ids, has_documents = has_ids or ids in row, has_documents or documents in row
            if not (name := _name(row, ids)):
                name, no_id = str(position), no_id or where
            if has_ids and no_id:
                raise UserError(
                    f"{no_id} has no `{self.id}`; give every row one, or remove the column"
                )
            if name in by_id:
                raise UserError(
                    f"{where} repeats the id {name!r}; if it names a source document, call the "
                    "column `document`"
                )
            document = _document(row, documents) or _UNNAMED + name
            domain = sys.intern(_name(row, domains))
            by_id[name] = Row(name, text_of(where, row, text), document, domain)
        return _settled(classes[0].values(), classes[1].values(), "id " * has_documents)

    def _labels(self) -> Callable[[str, str], bool]:
        """What tells, row by row, whether a label is the machine's.

        An unknown label is human only if it is the one label beside those of `machine_label`.
        """
        given = self.machine_label or ()
        machine = {*map(_label, [given] if isinstance(given, str) else given)}
        others: set[str] = set()
        unknown: list[tuple[str, str]] = []

        def is_machine(where: str, label: str) -> bool:
            if label in machine:
                return True
            if label in _GAPS:
                raise UserError(f"{where} has no label")
            if not machine and label in _BINARY:
                raise UserError(
                    f"{where} has the label {label}, which means machine in some datasets and "
                    "human in others; say which label is the machine's, as in "
                    f"{self.option}.machine_label=1"
                )
            if not (known := KNOWN_LABEL.fullmatch(label)) and label not in others:
                unknown.append((where, label))
            others.add(label)
            if unknown and (not machine or len(others) > 1):
                raise UserError(
                    "{} has the unknown label {!r}; ".format(*unknown[-1])
                    + "use human and machine, or name every label of the machine's, as in "
                    f"{self.option}.machine_label=[gpt4,claude]"
                )
            return bool(known and not known["human"])

        return is_machine
