"""Which columns of a user's rows hold the texts, and which texts are the machine's."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from ..errors import UserError
from .dataset import Dataset, Row
from .records import MAX_CHARACTERS, MAX_ROWS, TOO_MANY_ROWS, Record, key

log = logging.getLogger(__name__)
_HUMAN = re.compile(r"human([-_ ](written|generated))?")
_MACHINE = re.compile(r"(machine|ai|llm)([-_ ](written|generated))?|generated")
_BINARY = {"0", "1", "true", "false"}
Layout = Callable[[Iterable[Record]], Dataset]


def _label(value: Any) -> str:
    """A label as text. A spreadsheet may have turned 1 into 1.0."""
    return "" if value is None else key(value).removesuffix(".0")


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


def _name(row: Mapping[str, Any], *columns: str) -> str:
    """The first of these columns that the row fills."""
    for column in columns:
        if (value := row.get(column)) is not None:
            return str(value).strip()
    return ""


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
    machine_label: str | None = None
    stored_attack: str | None = None

    @property
    def option(self) -> str:
        """Where these settings are, for messages."""
        return "dataset.file"

    def layout(self, columns: Iterable[str]) -> Layout | None:
        layouts: dict[tuple[str, str], Layout] = {
            (key(self.text), key(self.label)): self._labelled,
            ("original", "sampled"): lambda rows: self._pairs(rows, "original", "sampled"),
            ("human_text", "machine_text"): lambda rows: self._pairs(
                rows, "human_text", "machine_text"
            ),
            ("human_answers", "chatgpt_answers"): self._hc3,
            ("generation", "model"): self._raid,
        }
        given = set(columns)
        return next((layout for names, layout in layouts.items() if given.issuperset(names)), None)

    def fits(self, columns: Iterable[str]) -> bool:
        return self.layout(columns) is not None

    def dataset(self, rows: Iterable[Record]) -> Dataset:
        rows = _limited(rows)
        if (first := next(rows, None)) is None:
            raise UserError("it has no rows")
        if (layout := self.layout(first[1])) is None:
            raise UserError(
                f"it needs the columns `{self.text}` and `{self.label}`, or those of a known "
                f"layout, and has {', '.join(map(repr, first[1])) or 'none'}; name yours with "
                f"{self.option}.text= and {self.option}.label="
            )
        return layout(chain([first], rows))

    def _pairs(self, rows: Iterable[Record], first: str, second: str) -> Dataset:
        """A human text and its twin to a row, as in parallel lists and in M4."""
        human: dict[tuple[str, str], Row] = {}
        machine = []
        for position, (where, row) in enumerate(rows):
            name, domain = str(position), _name(row, key(self.domain), "source")
            # M4 repeats a human text for each model that wrote a twin of it.
            source = _name(row, "source_id")
            document = _name(row, key(self.document)) or (f"{domain} {source}" if source else name)
            published = text_of(where, row, "paraphrased") if "paraphrased" in row else None
            text = text_of(where, row, first)
            human.setdefault((document, text), Row(name, text, document, domain))
            machine.append(Row(name, text_of(where, row, second), document, domain, published))
        return Dataset(list(human.values()), machine)

    def _hc3(self, rows: Iterable[Record]) -> Dataset:
        """A question to a row, with a list of answers of each class."""
        classes: dict[str, list[Row]] = {"human_answers": [], "chatgpt_answers": []}
        for position, (where, row) in enumerate(rows):
            domain = _name(row, key(self.domain), "source")
            for column, gathered in classes.items():
                if not isinstance(answers := row.get(column), list | tuple):
                    raise UserError(f"{where} has no list under `{column}`; save it as JSON Lines")
                gathered += [
                    Row(f"{position}.{i}", _checked(where, text, column), str(position), domain)
                    for i, text in enumerate(answers)
                ]
        return Dataset(classes["human_answers"], classes["chatgpt_answers"])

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
                name = _name(row, "id") or str(position)
                item = Row(
                    name, text, _name(row, "source_id") or name, _name(row, key(self.domain))
                )
                (human if model == "human" else machine).append(item)
        if self.stored_attack is not None:
            if lost := sum(row.id not in rewrites for row in machine):
                raise UserError(
                    f"{lost} machine texts have no row with the attack {self.stored_attack}; "
                    f"its attacks are {', '.join(attacked) or 'none'}"
                )
            machine = [replace(row, published=rewrites[row.id]) for row in machine]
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
        others: dict[str, str] = {}
        text, label, *names = map(key, (self.text, self.label, self.id, self.document, self.domain))
        for position, (where, row) in enumerate(rows):
            by_id = classes[self._is_machine(where, _label(row.get(label)), others)]
            name, document, domain = (_name(row, column) for column in names)
            domain = sys.intern(domain)
            if not name and names[0] in row:
                raise UserError(
                    f"{where} has no `{self.id}`; give every row one, or remove the column"
                )
            name = name or str(position)
            if name in by_id:
                raise UserError(
                    f"{where} repeats the id {name!r}; if it names a source document, call the "
                    "column `document`"
                )
            # A text without a document must not land in a named one that is spelled like its id.
            alone = f"id {name}" if names[1] in row else name
            by_id[name] = Row(name, text_of(where, row, text), document or alone, domain)
        return Dataset(list(classes[0].values()), list(classes[1].values()))

    def _is_machine(self, where: str, label: str, others: dict[str, str]) -> bool:
        """`others` gathers the labels that are taken as human for not being `machine_label`."""
        if not label:
            raise UserError(f"{where} has no label")
        if self.machine_label is not None and label == _label(self.machine_label):
            return True
        if (machine := _MACHINE.fullmatch(label)) or _HUMAN.fullmatch(label):
            return bool(machine)
        if self.machine_label is None and label in _BINARY:
            raise UserError(
                f"{where} has the label {label}, which means machine in some datasets and human in "
                f"others; say which label is the machine's, as in {self.option}.machine_label=1"
            )
        others.setdefault(label, where)
        if self.machine_label is None or len(others) > 1:
            raise UserError(
                f"{where} has the unknown label {label!r}; use human and machine, or two labels "
                f"of your own with {self.option}.machine_label=LABEL"
            )
        return False
