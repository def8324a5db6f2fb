"""What a run had to say about one input. The fields are those of ``ll2mlir --report``."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

_T = TypeVar("_T", "Diagnostic", "Record", "Loss", "NotRaised", "Difference")


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    line: int
    column: int
    help: str | None
    related: dict[str, Any] | None
    place: dict[str, Any] | None

    def __str__(self) -> str:
        return f"{self.line}:{self.column}: {self.severity}: {self.message} [{self.code}]"


@dataclass(frozen=True)
class Record:
    """A debug record that is not in the output as and where it was."""

    fate: Literal["moved", "dropped", "poisoned"]
    reason: str
    function: str
    variable: str
    line: int
    column: int
    source: dict[str, Any] | None


@dataclass(frozen=True)
class Loss:
    """One kind of thing that the input has and the output lacks."""

    what: str
    on: str
    code: str | None
    count: int
    line: int
    column: int
    weight: Literal["hint", "degrades", "meaning"]
    symbols: list[str]
    place: dict[str, Any] | None


@dataclass(frozen=True)
class NotRaised:
    """A function that is not a ``func.func``, or a loop that is not an ``scf.for``."""

    what: Literal["function", "loop"]
    function: str
    reason: str
    line: int
    column: int
    source: dict[str, Any] | None


@dataclass(frozen=True)
class Difference:
    """A symbol in which two modules differ."""

    symbol: str
    change: Literal["added", "removed", "changed"]
    parts: list[str]
    lines: list[str]


@dataclass(frozen=True)
class Report:
    """Every diagnostic and loss of one input."""

    file: str
    passed: bool
    diagnostics: list[Diagnostic]
    records: list[Record]
    losses: list[Loss]
    not_raised: list[NotRaised]
    differences: list[Difference]
    _json: str = field(repr=False, compare=False)

    def to_json(self) -> str:
        """The text that ``ll2mlir --report`` writes, which can serve as a baseline."""
        return self._json


def parse(text: str) -> Report:
    """Reads the JSON of a report on one file."""
    (entry,) = json.loads(text)["files"]

    def items(kind: type[_T], key: str) -> list[_T]:
        return [kind(*(item[part.name] for part in fields(kind))) for item in entry[key]]

    return Report(
        entry["file"],
        entry["passed"],
        items(Diagnostic, "diagnostics"),
        items(Record, "records"),
        items(Loss, "losses"),
        items(NotRaised, "not_raised"),
        items(Difference, "differences"),
        text,
    )
