"""The keywords of the functions, and the program's flags that they stand for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, TypedDict

from ._report import Report


class Policy(TypedDict, total=False):
    """What every function takes. A list may be one string."""

    deny: str | Iterable[str]
    allow: str | Iterable[str]
    baseline: Report | str | os.PathLike[str] | None


class Translation(Policy, total=False):
    """What ``translate`` and ``round_trip`` both take."""

    mlir_version: int
    lossless: bool
    unsupported: Literal["error", "declare"]
    passes: str | Iterable[str]
    debug_placement: Literal["keep", "operand"]
    function: str | Iterable[str]
    no_dlti: bool


class TranslateOptions(Translation, total=False):
    """What ``translate`` takes."""

    raise_: bool
    emit_bytecode: bool


class RoundTripOptions(Translation, total=False):
    """What ``round_trip`` takes."""

    strict: bool


class DiffOptions(Policy, total=False):
    """What ``diff`` takes."""

    ignore: str | Iterable[str]


def flags(options: Mapping[str, object], known: Iterable[str]) -> list[str]:
    """Every option but the baseline, as flags."""
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"unexpected keyword {unknown[0]!r}; there are {', '.join(known)}")
    words = []
    for keyword, value in options.items():
        flag = "--" + keyword.rstrip("_").replace("_", "-")
        if keyword == "baseline" or value is None or value is False:
            continue
        if value is True:
            words.append(flag)
        elif isinstance(value, Iterable) and not isinstance(value, str):
            words += [f"{flag}={item}" for item in value]
        else:
            words.append(f"{flag}={value}")
    return words


def baseline(options: Policy) -> bytes | None:
    """The JSON of the baseline, which is given as a report or as the path of one."""
    given = options.get("baseline")
    if isinstance(given, Report):
        return given.to_json().encode()
    return None if given is None else Path(given).read_bytes()
