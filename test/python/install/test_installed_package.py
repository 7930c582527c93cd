"""The installed package, after a move, from projects outside the checkout."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers.commands import BINARIES, SOURCE, run

import sparse_gpu

CACHE = BINARIES / "CMakeCache.txt"
pytestmark = pytest.mark.skipif(not CACHE.exists(), reason="needs a build folder to install")

WITHOUT_LLVM = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{it}=ON" for it in ("LLVM", "MLIR")]


def install_and_move(build, folder):
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(BINARIES, tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="module")
def llvm():
    return Path(re.search(r"^MLIR_DIR:\w+=(.*)", CACHE.read_text(), re.M)[1]).parents[2]


def build(project, folder, *flags):
    """With the system's default compilers, which need not be the package's."""
    run("cmake", "-S", project, "-B", folder, "-G", "Ninja", *flags)
    run("cmake", "--build", folder, "--parallel", str(len(os.sched_getaffinity(0))))
    return folder


def build_copy(project, tmp_path, prefix, *flags):
    copy = shutil.copytree(project, tmp_path / "project")
    return build(copy, copy / "build", f"-DCMAKE_PREFIX_PATH={prefix}", *flags)


def write_project(folder, *lines):
    folder.mkdir()
    head = ["cmake_minimum_required(VERSION 3.25)", "project(User LANGUAGES C CXX)"]
    (folder / "CMakeLists.txt").write_text("\n".join([*head, *lines]))
    return folder


def test_nothing_points_back(prefix):
    for path in prefix.glob("**/*.cmake"):
        assert str(SOURCE) not in path.read_text() and str(BINARIES) not in path.read_text()
    binaries = [*prefix.glob("bin/*"), *prefix.glob("lib*/*.so")]
    assert len(binaries) == 6
    for binary in binaries:
        paths = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "--dynamic", binary))
        assert not any(it.startswith(str(BINARIES)) or not it for p in paths for it in p.split(":"))
        assert "not found" not in run("ldd", binary)


def test_a_compiler_of_ones_own(prefix, examples, tmp_path):
    folder = build_copy(examples / "own_compiler", tmp_path, prefix)
    assert run(folder / "own-compiler") == "420 600\n"
    assert run(folder / "partial-compiler") == "-300\n"


def test_the_libraries(prefix, tmp_path):
    folder = build_copy(Path(__file__).parent / "package", tmp_path, prefix)
    assert run(folder / "dialect") == ""
    assert run(folder / "jit") == "42\n"
    assert "SgpuStatus my_twice(" in run(folder / "object", folder / "my.o")
    assert " T my_twice" in run("nm", folder / "my.o")


def test_the_c_api_has_every_type_and_attribute(prefix):
    for kind, name in ("Type", "Types"), ("Attr", "Attributes"):
        generated = (prefix / f"include/sparse-gpu/IR/{name}.h.inc").read_text()
        declared = (prefix / f"include/sparse-gpu-c/{name}.h").read_text()
        classes = set(re.findall(rf"^class (\w+{kind});", generated, re.M))
        assert classes and classes == set(re.findall(r"mlirSparseGPU(\w+)GetTypeID", declared))


def test_ahead_of_time(prefix, examples, tmp_path):
    folder = build_copy(examples / "ahead_of_time", tmp_path, prefix, *WITHOUT_LLVM)
    assert run(folder / "gather-host") == "12 14 16 18\n"
    libraries = run("ldd", folder / "gather-host")
    assert str(prefix) in libraries and not re.search("MLIR|LLVM|libSparseGPU.so", libraries)


def test_the_tablegen_files(prefix, llvm, tmp_path):
    (tmp_path / "Mine.td").write_text(
        'include "sparse-gpu/IR/Types.td"\n'
        'def Mine : Dialect { let name = "mine"; }\n'
        'def UseOp : Op<Mine, "use"> { let arguments = (ins SparseGPU_SpMat:$a); }\n'
    )
    includes = [f"-I{it}/include" for it in (prefix, llvm)]
    code = run(llvm / "bin/mlir-tblgen", "-gen-op-decls", *includes, tmp_path / "Mine.td")
    assert "TypedValue<::mlir::sparse_gpu::SpMatType> getA()" in code


def test_the_plugin_does_what_our_opt_does(prefix, llvm, examples):
    [plugin] = prefix.glob("lib*/SparseGPUPlugin.so")
    loads = [f"--load-{kind}-plugin={plugin}" for kind in ("dialect", "pass")]
    job = [
        examples / "gcn.mlir",
        "--pass-pipeline=builtin.module(sparse-gpu-pipeline{device=host})",
    ]
    lowered = run(llvm / "bin/mlir-opt", *loads, *job)
    assert "llvm.call @sgpuSpMM" in lowered
    assert lowered == run(prefix / "bin/sparse-gpu-opt", *job)


def test_the_language_server(prefix, examples):
    good = (examples / "ahead_of_time/graph.mlir").read_text()
    bad = good.replace("sp_mat<?x?xf32", "sp_mat<?x?xf64")
    [(line, column)] = [
        (number, text.index("sparse_gpu.spmm"))
        for number, text in enumerate(good.splitlines())
        if "sparse_gpu.spmm" in text
    ]
    uri = "file:///graph.mlir"
    opened = {"uri": uri, "languageId": "mlir", "version": 1, "text": good}
    at = {"textDocument": {"uri": uri}, "position": {"line": line, "character": column + 1}}
    change = {"textDocument": {"uri": uri, "version": 2}, "contentChanges": [{"text": bad}]}
    messages = [
        {"id": 0, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": opened}},
        {"id": 1, "method": "textDocument/hover", "params": at},
        {"method": "textDocument/didChange", "params": change},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
    stream = b"".join(b"Content-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies)
    output = subprocess.check_output([prefix / "bin/sparse-gpu-lsp-server"], input=stream)
    replies = map(json.loads, re.split(rb"Content-Length: \d+\r\n\r\n", output)[1:])
    started, clean, hover, refused, _ = replies
    assert started["result"]["capabilities"]["hoverProvider"]
    assert clean["params"]["diagnostics"] == []
    assert "sparse_gpu.spmm" in hover["result"]["contents"]["value"]
    [error] = refused["params"]["diagnostics"]
    assert error["range"]["start"]["line"] == line
    assert "'sparse_gpu.spmm' op" in error["message"] and "f64" in error["message"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [("1.0", 'requested\\s+version\\s+"1.0"'), ("COMPONENTS Python", "no component Python")],
)
def test_what_the_package_lacks_is_refused(prefix, tmp_path, request_, message):
    project = write_project(tmp_path / "user", f"find_package(SparseGPU {request_} REQUIRED)")
    with pytest.raises(AssertionError, match=message):
        build(project, project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_later_release_serves_an_earlier_request(prefix, tmp_path):
    later = shutil.copytree(prefix, tmp_path / "later", copy_function=os.symlink)
    [file] = later.glob("**/SparseGPUConfigVersion.cmake")
    text = file.read_text().replace(sparse_gpu.__version__, "99.0.0")
    file.unlink()
    file.write_text(text)
    project = write_project(
        tmp_path / "user",
        "find_package(SparseGPU 0.1 REQUIRED COMPONENTS Runtime)",
        'file(WRITE found "${SparseGPU_VERSION}")',
    )
    build(project, project / "build", f"-DCMAKE_PREFIX_PATH={later}")
    assert (project / "found").read_text() == "99.0.0"


def test_the_runtime_alone(prefix, examples, tmp_path):
    """It is built and found without LLVM, and runs an object from the whole package."""
    flags = [f"-DSPARSE_GPU_WITH_{it}=OFF" for it in ("COMPILER", "CUDA", "TESTS")]
    flags += ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CUDA_COMPILER=NOTFOUND", *WITHOUT_LLVM]
    flags += [f"-DCMAKE_CXX_COMPILER_LAUNCHER={shutil.which('ccache') or ''}"]
    runtime = install_and_move(build(SOURCE, tmp_path / "build", *flags), tmp_path)
    shutil.rmtree(tmp_path / "build")

    project = write_project(
        tmp_path / "user",
        "find_package(SparseGPU 0.1 REQUIRED)",
        "add_executable(gather host.c graph.o)",
        "target_link_libraries(gather PRIVATE SparseGPU::Runtime m)",
    )
    shutil.copy(examples / "ahead_of_time/host.c", project)
    arguments = [examples / "ahead_of_time/graph.mlir", "-o", project / "graph.o"]
    run(prefix / "bin/sparse-gpu-compile", *arguments, "--options=device=host")
    folder = build(project, project / "build", f"-DCMAKE_PREFIX_PATH={runtime}", *WITHOUT_LLVM)
    assert run(folder / "gather") == "12 14 16 18\n"
