#!/usr/bin/env python3
"""Prints src/intrinsic/targets.txt.

Each argument is VERSION=FILE, oldest first, where FILE is what that LLVM prints for
    llvm-tblgen --dump-json -I INCLUDE INCLUDE/llvm/IR/Intrinsics.td
"""

import json
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

# The types of the results, then those of the parameters.
Signature = list[list[str]]


def read(path: str) -> dict[str, Signature]:
    """Each target's intrinsics, as name -> (results, parameters); an overloaded type is `Any`."""
    records = json.loads(Path(path).read_text())

    def word(reference: dict[str, str]) -> str:
        record = records[reference["def"]]
        if record["isAny"] or "LLVMVectorOfAnyPointersToElt" in record["!superclasses"]:
            return "Any"
        return "_" if record["!anonymous"] else reference["def"]

    intrinsics = {}
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        if record["TargetPrefix"]:
            name = record["LLVMName"][len("llvm.") :] or key[len("int_") :].replace("_", ".")
            intrinsics[name] = [[word(t) for t in record[f]] for f in ("RetTypes", "ParamTypes")]
    return intrinsics


def compatible(old: Signature, new: Signature) -> bool:
    """Whether the same call can suit both signatures."""
    return all(
        len(a) == len(b) and all(x == y or {x, y} & {"Any", "_"} for x, y in zip(a, b))
        for a, b in zip(old, new)
    )


def is_overloaded(signature: Signature) -> bool:
    return any("Any" in types for types in signature)


def notation(signature: Signature) -> str:
    results, params = ([w if w == "Any" else "_" for w in types] for types in signature)
    while params and params[-1] == "_":
        params.pop()
    return " ".join(results * ("Any" in results) + ["(" + " ".join(params + ["*"]) + ")"])


def main() -> None:
    releases = [(arg.split("=")[0], read(arg.split("=")[1])) for arg in sys.argv[1:]]
    latest = releases[-1][1]
    overloaded = {n for _, table in releases for n, s in table.items() if is_overloaded(s)}
    families: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for name, signature in sorted(latest.items()):
        # A name that extends an overloaded one is listed, or it would pass for its suffix.
        parts = name.split(".")
        if not any(".".join(parts[: end + 1]) in overloaded for end in range(len(parts))):
            continue
        for version, table in reversed(releases):
            if name not in table or not compatible(table[name], signature):
                break
            since = version
        families[parts[0], since, notation(signature)].append(name)
    for (_, since, spelled), names in sorted(families.items()):
        print(f"{since} {spelled}\n{textwrap.fill(' '.join(names), 100)}\n")


main()
