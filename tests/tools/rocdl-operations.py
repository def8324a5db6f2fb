#!/usr/bin/env python3
"""Prints src/mlir/targets/rocdl.txt.

The two arguments are files that hold what these commands print:
    llvm-tblgen --dump-json -I INCLUDE INCLUDE/mlir/Dialect/LLVMIR/ROCDLOps.td
    llvm-tblgen --dump-json -I INCLUDE INCLUDE/llvm/IR/Intrinsics.td
"""

import itertools
import json
import re
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]

# The intrinsic, the number of results, and the positions and names of immediate arguments.
CALL = re.compile(
    r"&opInst,\s*llvm::Intrinsic::(\w+),(\d),{.*?},{.*?},{(.*?)},{(.*?)}\)", re.DOTALL
)
PIECE = re.compile(r"`[^`]*`|attr-dict|operands|functional-type\(.*?\)|type\(\$\w+\)|\$\w+")

# From MLIR 23 on, these arguments of the matrix operations are attributes, by name and position.
IMMEDIATES = {
    "mfma.scale.": {3: "cbsz", 4: "blgp", 5: "opselA", 7: "opselB"},
    "mfma.": {3: "cbsz", 4: "abid", 5: "blgp"},
    "smfmac.": {4: "cbsz", 5: "abid"},
}


def type_word(record: Record) -> str:
    """A fixed type as the names of intrinsics spell it, or else `_`."""
    if record["isAny"] or "LLVMMatchType" in record["!superclasses"]:
        return "_"
    if record["VT"]["def"] == "iPTR":
        return f"p{record['Sig'][1] if len(record['Sig']) > 1 else 0}"
    return str(record["VT"]["def"])


def syntax(operation: Record, operands: list[str], has_result: bool) -> str:
    """The operation's custom syntax in the table's notation."""
    written = operation["assemblyFormat"]
    if written is None:
        return "%... : result" if has_result else "%... : t0"
    if "$range" in written:
        return "range {} : result"

    def word(piece: str) -> str:
        name = piece.removeprefix("type(").strip("$)")
        if piece.startswith("`"):
            return piece.strip("`")
        if piece.startswith("functional-type"):
            return "signature"
        if piece.startswith("type("):
            return "result" if name == "res" else f"t{operands.index(name)}"
        if name in ("operands", "args"):
            return "%..."
        return f"%{operands.index(name)}" if name in operands else piece.replace("attr-dict", "{}")

    return " ".join(word(piece) for piece in PIECE.findall(written))


def matrix_form(arguments: list[str], keys: dict[int, str]) -> tuple[str, list[str]]:
    """The syntax and arguments of a matrix operation that has `keys` as attributes."""
    operands = itertools.count()
    pieces = (
        f"${keys[at]}" if at in keys else f"%{next(operands)}" for at in range(len(arguments))
    )
    keyed = [f"{keys[at]}:{word}" if at in keys else word for at, word in enumerate(arguments)]
    return " , ".join(pieces) + " {} : signature", keyed


def rows(operation: Record, records: Record, intrinsics: Record) -> list[str]:
    """None for an operation that is not just a call of an intrinsic."""
    call = CALL.search(operation["llvmBuilder"] or "")
    if not call:
        return []
    intrinsic = intrinsics[f"int_{call[1]}"]
    name = intrinsic["LLVMName"].removeprefix("llvm.") or call[1].replace("_", ".")
    has_result = call[2] == "1"
    if has_result and not intrinsic["RetTypes"]:
        return []
    keys = dict(zip(map(int, re.findall(r"\d+", call[3])), re.findall(r'"(\w+)"', call[4])))
    declared = {}
    for reference, key in operation["arguments"]["args"]:
        record = records[reference["def"]]
        declared[key] = records[record["constraint"]["def"]] if "constraint" in record else record
    operands = [key for key, record in declared.items() if "Attr" not in record["!superclasses"]]

    arguments = []
    for index, reference in enumerate(intrinsic["ParamTypes"]):
        word = type_word(intrinsics[reference["def"]])
        if key := keys.get(index):
            default = declared[key]["defaultValue"]
            word = f"{key}:{word}" + (f"={default}" if default else "")
        arguments.append(word)

    written = syntax(operation, operands, has_result)
    results = [type_word(intrinsics[reference["def"]]) for reference in intrinsic["RetTypes"]]
    result = results[0] if len(results) == 1 else "_" if results else "void"
    if has_result and not re.search("result|signature", written):
        written += " result=t0"
    elif results and not has_result:
        result = "t0"
    forms = [(written, arguments)]
    for prefix, immediates in IMMEDIATES.items():
        if operation["opName"].startswith(prefix):
            forms = [matrix_form(arguments, {}), matrix_form(arguments, immediates)]
            break
    start = f"rocdl.{operation['opName']}"
    return [f"{start} | {text} | {' '.join([result, name, *words])}" for text, words in forms]


def main() -> None:
    records, intrinsics = (json.loads(Path(path).read_text()) for path in sys.argv[1:3])
    operations = (records[key] for key in records["!instanceof"]["Op"])
    print("\n".join(sorted(row for op in operations for row in rows(op, records, intrinsics))))


if __name__ == "__main__":
    main()
