"""sparse-gpu-compile, and C and CUDA programs that link its output with the runtime alone."""

import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers.commands import BINARIES, SOURCE, run

import sparse_gpu

LINKED = Path(__file__).parent / "linked"
COMPILE = BINARIES / "bin/sparse-gpu-compile"
INCLUDE = f"-I{SOURCE / 'include'}"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
EMPTY = "func.func @f() { return }"
RUNTIME = [f"-L{BINARIES / 'lib'}", "-lSparseGPURuntime", "-lm"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def link_and_run(*command):
    run(*command, "-I.", INCLUDE, *RUNTIME, "-Xlinker", f"-rpath={BINARIES / 'lib'}", "-o", "a.out")
    return run("./a.out")


def check_from_c(name, kind):
    device = f"-DDEVICE=SGPU_DEVICE_{kind.upper()}"
    assert not link_and_run("gcc", "-std=c99", *STRICT, device, LINKED / f"{name}.c", f"{name}.o")


def refusal(text, *flags, **options):
    Path("in.mlir").write_text(text)
    done = subprocess.run([COMPILE, "in.mlir", *flags], capture_output=True, text=True, **options)
    assert done.returncode == 1
    assert os.listdir() == ["in.mlir"]
    assert Path("in.mlir").read_text() == text
    return done.stderr


def header_of(text, *flags):
    """The header, which C and C++ must both accept."""
    Path("in.mlir").write_text(text)
    run(COMPILE, "in.mlir", "-o", "my-lib.o", "--options=device=host", *flags)
    for compiler, language in ("gcc", "c"), ("g++", "c++"):
        macros = ["-include", "errno.h", "-include", "complex.h", "-include", "stdio.h"]
        run(compiler, "-x", language, *STRICT, *macros, INCLUDE, "-fsyntax-only", "my-lib.h")
    return Path("my-lib.h").read_text()


@pytest.mark.parametrize("name", ["values", "products"])
def test_a_c_program(device, name):
    run(COMPILE, LINKED / f"{name}.mlir", "-o", f"{name}.o", f"--options=device={device.kind}")
    check_from_c(name, device.kind)


def test_kernels_link_into_a_library():
    run(COMPILE, LINKED / "products.mlir", "-o", "products.o", "--options=backend=generated")
    run("gcc", "-shared", "-Wl,-z,defs,-z,text", "products.o", *RUNTIME, "-o", "products.so")
    assert "products_" in run("nm", "--dynamic", "--defined-only", "products.so")


@pytest.mark.parametrize("options", ["chip=sm_80", "backend=library", "backend=generated"])
def test_the_cuda_example(gpu, examples, options):
    folder = examples / "ahead_of_time"
    run(COMPILE, folder / "graph.mlir", "-o", "graph.o", f"--options={options}")
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    assert link_and_run(nvcc, "-arch=sm_80", folder / "cuda.cu", "graph.o") == "12 14 16 18\n"


def test_a_context_of_another_device_is_refused(examples):
    run(COMPILE, examples / "ahead_of_time/graph.mlir", "-o", "graph.o")
    with pytest.raises(AssertionError, match="the program was not compiled for"):
        link_and_run("gcc", examples / "ahead_of_time/host.c", "graph.o")


def run_on_the_host(body, *objects):
    """Gives what a C function body prints, with the `context` and the objects' headers."""
    includes = "".join(f'#include "{Path(it).stem}.h"\n' for it in objects)
    context = "SgpuContext *context = sgpuContextCreate(SGPU_DEVICE_HOST, -1, 0);"
    Path("main.c").write_text(f"{includes}#include <stdio.h>\nint main() {{ {context} {body} }}")
    return link_and_run("gcc", "main.c", *objects)


def test_another_device_is_refused_before_the_program_starts():
    Path("in.mlir").write_text("func.func @f(%n: i32) -> i32 { return %n : i32 }")
    run(COMPILE, "in.mlir", "-o", "x.o")
    body = 'int32_t n = 7; x_f(context, 1, &n); printf("%d %s", n, sgpuContextMessage(context));'
    assert run_on_the_host(body, "x.o") == "7 the program was not compiled for CPU"


def test_a_sparse_tensor_crosses_as_its_arrays():
    Path("in.mlir").write_text("""
        !V = tensor<?xi64, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>
        func.func @twice(%v: !V) -> !V { %r = arith.addi %v, %v : !V return %r : !V }""")
    run(COMPILE, "in.mlir", "-o", "x.o", "--options=device=host")
    assert re.findall(r"(\w+),", Path("x.h").read_text().partition("*context,")[2])[:8] == [
        *("v_positions0", "v_positions0_size0", "v_coordinates0", "v_coordinates0_size0"),
        *("v_values", "v_values_size0", "v_size0", "result_positions0"),
    ]
    body = """int64_t ends[] = {0, 2}, at[] = {1, 7}, values[] = {3, 4}, *out[3], n[3], size;
      SgpuCall *call;
      for (int count = 2; count > 0; --count)
        if (x_twice(context, ends, 2, at, 2, values, count, 9, out, n, out + 1, n + 1, out + 2,
                    n + 2, &size, &call))
          printf("%s", sgpuContextMessage(context));
        else
          printf("%ld of %ld, %ld at %ld; ", n[2], size, out[2][1], out[1][1]);"""
    printed = run_on_the_host(body, "x.o")
    assert printed.startswith("2 of 9, 8 at 7; ")
    assert printed.endswith("argument 0 has 1 elements in values, but needs 2")


def test_two_objects_keep_their_names_apart():
    """Each has a global of the same name, and a function named after the one of C that it needs."""
    for name, start in ("a", 0), ("b", 1):
        Path("in.mlir").write_text(f"""
            memref.global @start : memref<f64> = dense<{start}.0>
            func.func @exp(%x: f64) -> f64 attributes {{passthrough = ["noinline"]}} {{
              %global = memref.get_global @start : memref<f64>
              %start = memref.load %global[] : memref<f64>
              %sum = arith.addf %start, %x : f64
              %y = math.exp %sum : f64
              return %y : f64
            }}""")
        run(COMPILE, "in.mlir", "-o", f"{name}.o", "--options=device=host")
    body = 'double a, b; a_exp(context, 0, &a); b_exp(context, 0, &b); printf("%g %g", a, b);'
    assert run_on_the_host(body, "a.o", "b.o") == "1 2.71828"


def test_a_written_argument_may_not_overlap_another():
    Path("in.mlir").write_text("""func.func @f(%from: memref<2xf32>, %to: memref<2xf32>) {
      linalg.copy ins(%from : memref<2xf32>) outs(%to : memref<2xf32>)
      return
    }""")
    run(COMPILE, "in.mlir", "-o", "x.o", "--options=device=host")
    body = """float x[] = {1, 2, 3, 4}; x_f(context, x, x + 2); x_f(context, x + 1, x);
        printf("%g %g %s", x[0], x[2], sgpuContextMessage(context));"""
    assert run_on_the_host(body, "x.o").startswith(
        "1 1 in.mlir:1:1: argument 0 overlaps argument 1"
    )


def test_a_disk_that_fills_up():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "cannot write 'x.o': File too large" in refusal(EMPTY, "-o", "x.o", preexec_fn=limit)
    assert "No space left" in refusal(EMPTY, "-o", "x.o", "--header=/dev/full")


def test_a_file_from_windows():
    header = header_of("\ufefffunc.func @f(%first: i32,\r\n%second: i32) {\r\nreturn }\r\n")
    assert "int32_t first," in header and "int32_t second)" in header


def test_options_add_up():
    assert "for the host device" in header_of(EMPTY, "--options=backend=library")


def test_a_link_to_the_program_is_not_overwritten():
    Path("in.mlir").write_text(EMPTY)
    os.link("in.mlir", "x.o")
    with pytest.raises(AssertionError, match="three different files"):
        run(COMPILE, "in.mlir", "-o", "x.o")
    assert Path("in.mlir").read_text() == EMPTY


@pytest.mark.parametrize(
    "command", [COMPILE, BINARIES / "bin/sparse-gpu-opt"], ids=["compile", "opt"]
)
def test_the_version(command):
    assert run(command, "--version").startswith(
        f"sparse-gpu {sparse_gpu.__version__}, with MLIR 22"
    )


def test_the_documented_prototype(examples):
    header = header_of((examples / "spmm.mlir").read_text(), "--prefix=spmm")
    documented = (SOURCE / "docs/embedding.md").read_text().split("```c\n")[1].split("```")[0]
    assert documented.startswith("SgpuStatus spmm_main(")
    assert documented in header


def test_what_only_a_helper_reads_is_const(examples):
    header = header_of((examples / "gcn.mlir").read_text())
    assert re.findall(r"^    float \*+(\w+)", header, re.MULTILINE) == ["result"]


def test_parameter_names_are_escaped():
    names = ["int", "I", "i", "a.b", "0", "context", "errno", "int32_t", "_X", "$", "class"]
    header = header_of(f"func.func @f({', '.join(f'%{it}: i32' for it in names)}) {{ return }}")
    escaped = "int_ i i_ a_b arg0 context_ errno_ int32_t_ arg_x arg_ class_"
    lines = [line for line in header.splitlines() if line.startswith("    int32_t ")]
    assert " ".join(line.split()[1].rstrip(",);") for line in lines) == escaped
    assert "SgpuStatus my_lib_f(" in header


def test_only_the_chosen_functions_are_exported():
    text = "".join(f"func.func @{it}() {{ return }}\n" for it in ("a", "b", "my_lib_a", '"c d"'))
    header_of(text, "--entry=a", "--entry=my_lib_a", "--entry=a", "--cpu=native")
    symbols = run("nm", "--extern-only", "--defined-only", "--format=just-symbols", "my-lib.o")
    assert symbols.split() == ["my_lib_a", "my_lib_my_lib_a"]


def calling_out(name, parameter="i32", results=""):
    names = "%r:2 = " if "," in results else "%r = " if results else ""
    return f"""
        func.func private @{name}({parameter}) -> ({results})
        func.func @f(%x: {parameter}) {{
          {names}call @{name}(%x) : ({parameter}) -> ({results})
          return
        }}"""


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ('func.func @"f();//"() { return }', [], 'cannot export @"f();//" as "x_f();//": a C name'),
        (EMPTY, ["--prefix=2x"], 'as "2x_f": a C name is a letter'),
        (EMPTY, ["--prefix="], 'as "_f": a C name is a letter'),
        ("func.func @cast() { return }", ["--prefix=static"], "which is reserved"),
        (calling_out("x_f"), [], "cannot export x_f, which the program calls outside"),
        (calling_out("g", "complex<f32>"), [], "called as C, so it cannot take 'complex<f32>'"),
        (calling_out("g", results="i32, i32"), [], "cannot return 'i32', 'i32'"),
        (calling_out("g", results="memref<f32>"), [], "cannot return 'memref<f32>'"),
        (
            "func.func @f(%m: memref<2xf32>) attributes {llvm.bareptr} { return }",
            [],
            "cannot have llvm.bareptr",
        ),
        ("func.func @f(%v: vector<4xf32>) { return }", [], "cannot take 'vector<4xf32>'"),
        ("", [], "there is no public function"),
        ("func.func @f() {", [], "in.mlir:1:"),
        (EMPTY, ["--entry=g"], "there is no function @g; it has @f"),
        (EMPTY, ["--options=chip=sm_1"], "bad options 'chip=sm_1'"),
        (EMPTY, ["--header=in.mlir"], "three different files"),
        (EMPTY, ["--header=./x.o"], "three different files"),
        (EMPTY, ["--header=missing/x.h"], "cannot open output file 'missing/x.h'"),
    ],
)
def test_refusals_leave_no_file(text, flags, message):
    assert message in refusal(text, "-o", "x.o", *flags)
