#!/usr/bin/env python3
"""Prints src/intrinsic/targets.txt.

Each argument is VERSION=FILE, oldest first, where FILE is what that LLVM prints for
    llvm-tblgen --dump-json -I INCLUDE INCLUDE/llvm/IR/Intrinsics.td
"""

import json
import re
import sys
import textwrap
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

CLASSES = {
    "llvm_anyint_ty": "Int",
    "llvm_anyfloat_ty": "Float",
    "llvm_anyvector_ty": "Vec",
    "llvm_anyptr_ty": "Ptr",
}
RENAMED = {"MetadataVT": "md", "x86mmx": "v1i64"}
I1 = 1  # its code in a signature
NUMBER = re.compile(r"((nx)?v\d+)?(i|f|bf)\d+|x86amx|ppcf128|md")


def word(record: dict[str, Any]) -> str:
    """A type in the notation of src/intrinsic/signature.rs."""
    classes, value_type = record["!superclasses"], record["VT"]["def"]
    if record["!name"] == "llvm_vararg_ty":
        return "..."
    if record["!name"] == "llvm_token_ty":
        return "token"
    if "LLVMAnyType" in classes:
        return CLASSES.get(record["!name"], "Any")
    if "LLVMVectorOfAnyPointersToElt" in classes:
        return "Any"
    if "LLVMQualPointerType" in classes:
        return f"p{record['Sig'][1]}" if len(record["Sig"]) > 1 else "ptr"
    overload = record.get("Number", record.get("OverloadIndex"))
    if classes[-1] == "LLVMMatchType":
        return str(overload)
    if classes[-1] == "LLVMVectorElementType":
        return f"e{overload}"
    if classes[-1] == "LLVMScalarOrSameVectorWidth" and record["Sig"][2:] == [I1]:
        return f"m{overload}"
    spelled = RENAMED.get(value_type, value_type)
    return spelled if NUMBER.fullmatch(spelled) else "_"


def read(path: str) -> dict[str, str]:
    """Each intrinsic's signature, by its name."""
    records = json.loads(Path(path).read_text())
    signatures = {}
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        name = record["LLVMName"][len("llvm.") :] or key[len("int_") :].replace("_", ".")
        results, params = (
            [word(records[part["def"]]) for part in record[field]]
            for field in ("RetTypes", "ParamTypes")
        )
        namespace = record["TargetPrefix"] or "-"
        signatures[f"{namespace} {name}"] = " ".join([*results, f"({' '.join(params)})"])
    return signatures


def main() -> None:
    releases = {int(arg.split("=")[0]): read(arg.split("=")[1]) for arg in sys.argv[1:]}
    # Up to LLVM 19, MMX had a type of its own, which no IR of ours has.
    for table in (releases[release] for release in releases if release <= 19):
        table.update((k, s.replace("v1i64", "mmx")) for k, s in table.items() if k[:4] == "x86 ")
    newest = max(releases)
    families: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for key in sorted(set().union(*releases.values())):
        namespace, name = key.split()
        signatures = {release: table.get(key) for release, table in releases.items()}
        for signature, group in groupby(releases, signatures.get):
            first, *later = group
            last = later[-1] if later else first
            # table.rs has those of no target, as LLVM 22 has them.
            is_removed = last >= 22 and key not in releases[newest]
            if signature and (namespace != "-" or first > 22 or is_removed):
                span = f"{first}-{'' if last == newest else last}"
                families[namespace, span, signature].append(name.removeprefix(f"{namespace}."))
    for namespace, rows in groupby(sorted(families.items()), lambda row: row[0][0]):
        print(f"# {namespace}")
        for (_, span, signature), names in rows:
            print(f"{span} {signature}\n{textwrap.fill(' '.join(names), 100)}\n")


if __name__ == "__main__":
    main()
