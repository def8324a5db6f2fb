"""Translates LLVM IR to MLIR's LLVM dialect and back, without LLVM.

An input is a ``str`` of IR, ``bytes`` of text or bitcode, or a path object. A ``str`` is never the
name of a file. Options are the command's flags as keywords. Other threads run during a call.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Union

from . import _native, _options, _report
from ._native import __version__
from ._options import DiffOptions, Policy, RoundTripOptions, TranslateOptions
from ._report import Diagnostic, Difference, Loss, NotRaised, Record, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Diagnostic",
    "Diff",
    "Difference",
    "Error",
    "Loss",
    "NotRaised",
    "Record",
    "Report",
    "Result",
    "Source",
    "__version__",
    "diff",
    "export",
    "round_trip",
    "translate",
]

Source = Union[str, bytes, bytearray, memoryview, "os.PathLike[str]"]


class Error(Exception):
    """An input was refused, or failed a check."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message, report)
        self.report = report
        self.diagnostics = report.diagnostics

    def __str__(self) -> str:
        return str(self.args[0])


class Result:
    """The output of a run, and its report."""

    def __init__(self, data: bytes | Callable[[], bytes], report: Report) -> None:
        self._data = data
        self.report = report

    @cached_property
    def data(self) -> bytes:
        """The output as bytes, which is the only form that MLIR bytecode has."""
        return self._data() if callable(self._data) else self._data

    @cached_property
    def text(self) -> str:
        """The output as text."""
        if self.data.startswith(b"ML\xefR"):
            raise ValueError("bytecode is not text; it is in `.data`")
        return self.data.decode()


class Diff(Result):
    """How two modules differ. ``text`` is what ``ll2mlir diff`` prints."""

    @property
    def symbols(self) -> list[str]:
        """The symbols that differ, as LLVM spells them; ``report.differences`` says how."""
        return [difference.symbol for difference in self.report.differences]

    def __bool__(self) -> bool:
        """Whether the modules differ."""
        return bool(self.report.differences)


def translate(source: Source, **options: Unpack[TranslateOptions]) -> Result:
    """Translates LLVM IR to MLIR's LLVM dialect."""
    return Result(*_run("translate", [_read(source)], options, TranslateOptions.__annotations__))


def export(source: Source, **options: Unpack[Policy]) -> Result:
    """Translates MLIR's LLVM dialect to LLVM IR."""
    return Result(*_run("export", [_read(source)], options, Policy.__annotations__))


def round_trip(source: Source, **options: Unpack[RoundTripOptions]) -> Result:
    """Checks that a module comes back from MLIR with no change but those in the report.

    The result's ``text`` is the LLVM IR that comes back, made when it is first asked for.
    """
    module, known = _read(source), RoundTripOptions.__annotations__
    flags, baseline = _options.flags(options, known), _options.baseline(options)
    _, report = _call("roundtrip", [module], flags, baseline)

    def come_back() -> bytes:
        mlir, _ = _call("translate", [module], [it for it in flags if it != "--strict"], baseline)
        return export(mlir).data

    return Result(come_back, report)


def diff(old: Source, new: Source, **options: Unpack[DiffOptions]) -> Diff:
    """Compares two modules by structure. Either may be LLVM IR or MLIR."""
    inputs = [_read(old, "<old>"), _read(new, "<new>")]
    return Diff(*_run("diff", inputs, options, DiffOptions.__annotations__))


def _read(source: Source, label: str = "<input>") -> tuple[str, bytes]:
    if isinstance(source, str):
        return label, source.encode(errors="surrogateescape")
    if isinstance(source, (bytes, bytearray, memoryview)):
        return label, bytes(source)
    if isinstance(source, os.PathLike):
        return os.fsencode(source).decode(errors="backslashreplace"), Path(source).read_bytes()
    raise TypeError(f"expected a str of IR, bytes or a path object, not {type(source).__name__}")


def _run(
    command: str, inputs: list[tuple[str, bytes]], options: Policy, known: Iterable[str]
) -> tuple[bytes, Report]:
    return _call(command, inputs, _options.flags(options, known), _options.baseline(options))


def _call(
    command: str, inputs: list[tuple[str, bytes]], flags: list[str], baseline: bytes | None
) -> tuple[bytes, Report]:
    data, json, refusal = _native.run(command, inputs, flags, baseline)
    report = _report.parse(json)
    if data is None:
        raise Error(refusal, report)
    return data, report
