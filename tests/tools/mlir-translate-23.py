#!/usr/bin/env python3
"""Exports MLIR on standard input as LLVM IR, with the MLIR 23 that the triton wheel holds.

No distribution has that release yet. `.ci/run` installs this as its `mlir-translate`. The wheel
does not load the DLTI dialect, so its input needs `--no-dlti`.
"""

import importlib
import sys
import tempfile


def main() -> None:
    triton = importlib.import_module("triton._C.libtriton")
    context, llvm_context = triton.ir.context(), triton.llvm.context()
    for part in (triton.ir, triton.nvidia, triton.amd):
        part.load_dialects(context)
    with tempfile.NamedTemporaryFile(suffix=".mlir") as file:
        file.write(sys.stdin.buffer.read())
        file.flush()
        module = triton.ir.parse_mlir_module(file.name, context)
    if not module.verify():
        sys.exit("the module is invalid")
    print(triton.llvm.to_module(module, llvm_context))


if __name__ == "__main__":
    main()
