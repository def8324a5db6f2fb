"""The installed package, used as its manual says."""

import ctypes
import multiprocessing
import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path

import ll2mlir
import pytest

ROOT = Path(__file__).parents[2]
SUM = ROOT / "fixtures/examples/sum.ll"
LOSSES = ROOT / "fixtures/examples/losses.ll"
EXPECTED = SUM.with_suffix(".stdout").read_text()


def translated(source):
    return ll2mlir.translate(source).text


@pytest.mark.parametrize("source", [SUM, SUM.read_text(), SUM.read_bytes()], ids=type)
def test_every_kind_of_input_gives_the_same(source):
    assert translated(source) == EXPECTED


def test_a_refusal_holds_its_diagnostics():
    with pytest.raises(ll2mlir.Error, match="<input>:2:") as caught:
        ll2mlir.translate("define i32 @f() {\n  ret i32 %x\n}")
    (found,) = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (found.severity, found.code, found.line) == ("error", "undefined", 2)


def test_wrong_options_are_named():
    with pytest.raises(TypeError, match="lossles'"):
        ll2mlir.translate(SUM, lossles=True)
    with pytest.raises(ValueError, match="mlir-version"):
        ll2mlir.translate(SUM, mlir_version=7)
    with pytest.raises(FileNotFoundError):
        ll2mlir.translate(Path("absent.ll"))


def test_a_report_serves_as_a_baseline():
    report = ll2mlir.translate(LOSSES).report
    assert [loss.what for loss in report.losses] == ["samesign"]
    with pytest.raises(ll2mlir.Error):
        ll2mlir.translate(LOSSES, deny="warnings")
    assert ll2mlir.translate(LOSSES, deny=["warnings"], baseline=report).report.passed


def test_the_way_back():
    assert "define i32 @sum(" in ll2mlir.export(EXPECTED).text
    assert not ll2mlir.diff(SUM, EXPECTED)
    back = ll2mlir.round_trip(LOSSES)
    changes = ll2mlir.diff(LOSSES, back.text)
    assert changes.symbols == ["@in_range"] and "samesign" in changes.text
    assert not ll2mlir.diff(LOSSES, back.text, ignore=["debug-info", "hints"])
    with pytest.raises(ll2mlir.Error):
        ll2mlir.round_trip(LOSSES, strict=True)


def test_every_way_of_writing_mlir():
    assert "func.func @sum" in ll2mlir.translate(SUM, raise_=True, function="sum").text
    assert ll2mlir.translate(SUM, emit_bytecode=True).data.startswith(b"ML\xefR")
    assert ll2mlir.round_trip(LOSSES, lossless=True, strict=True).report.losses == []


def test_what_llvmlite_builds_runs_after_the_trip():
    ir = pytest.importorskip("llvmlite.ir")
    llvm = pytest.importorskip("llvmlite.binding")
    module, double = ir.Module("axpy"), ir.DoubleType()
    function = ir.Function(module, ir.FunctionType(double, [double.as_pointer(), double]), "axpy")
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    x, y = function.args
    builder.ret(builder.fadd(builder.fmul(builder.load(x), double(2.5)), y, flags=["fast"]))
    mlir = translated(str(module))
    assert "llvm.fmul" in mlir
    assert "llvm.fmul" in translated(llvm.parse_assembly(str(module)).as_bitcode())

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    back = llvm.parse_assembly(ll2mlir.export(mlir).text)
    back.triple = machine.triple
    engine = llvm.create_mcjit_compiler(back, machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_double)
    axpy = signature(engine.get_function_address("axpy"))
    assert axpy(ctypes.byref(ctypes.c_double(4)), 1) == 11


def test_other_threads_run_during_a_call():
    large = "".join(f"declare void @f{index}()\n" for index in range(50_000))
    done = []
    worker = threading.Thread(target=lambda: done.append(translated(large)))
    interval = sys.getswitchinterval()
    # The worker then gives up the interpreter only where the call itself releases it.
    sys.setswitchinterval(1000)
    try:
        worker.start()
        ran_meanwhile = not done
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert ran_meanwhile and "@f49999" in done[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_can_translate():
    translated(SUM)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(translated, [SUM]).get(60) == EXPECTED


def test_the_command_is_installed():
    command = Path(sys.executable).with_name("ll2mlir")
    assert subprocess.check_output([command, SUM], text=True) == EXPECTED
    assert subprocess.run([command], input=b"nonsense", check=False).returncode == 1


def test_the_manual_runs():
    page = (ROOT / "docs/python.md").read_text()
    (script,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert "samesign" in subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, text=True
    )
