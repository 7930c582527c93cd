"""The linalg of programs/, and what upstream's GPU code generation makes of them."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import upstream_codegen

import sparse_gpu
from sparse_gpu._core.elements import to_standard

FOLDER = Path(__file__).parent / "programs"
M, K, N = 12, 8, 20


def product(a, b, c):
    return a @ b + c


def repeated(a, x, y, count):
    return y + count * (a @ x)


# The arguments, where S is sparse, D dense and T 2:4, and the reference on dense copies.
SPMM = (("S", M, K), ("D", K, N), ("D", M, N))
TWO_FOUR = (("T", M, K), *SPMM[1:])
SQUARES = (("S", 8, 8),) * 3
SPECIAL = {
    "dense_x_sparse": ((("D", M, K), ("S", K, N), ("D", M, N)), product),
    "sddmm": ((("S", M, N), ("D", M, K), ("D", K, N)), lambda s, a, b: s + (s != 0) * (a @ b)),
    "sddmm_plain": ((("S", 8, 8), ("D", 8, 8), ("D", 8, 8)), lambda s, a, b: s * (a @ b)),
    "sp_sp_dense": ((("S", M, K), ("S", K, N), ("D", M, N)), product),
    "spgemm": (SQUARES[:2], np.matmul),
    "spgemm_64": ((("S", M, K), ("S", K, N), ("S", M, N)), product),
    "spgemm_64_static": (SQUARES, product),
    "spgemm_accumulate": ((("S", M, K), ("S", K, N), ("S", M, N)), product),
    "spgemm_accumulate_static": (SQUARES, product),
    "spmm_At": ((("S", K, M), *SPMM[1:]), lambda a, b, c: a.T @ b + c),
    "spmm_Bt": ((SPMM[0], ("D", N, K), SPMM[2]), lambda a, b, c: a @ b.T + c),
    "spmm_alpha": ((*SPMM, -3), lambda a, b, c, alpha: alpha * (a @ b) + c),
    "spmm_batch": (tuple((kind, 3, *shape) for kind, *shape in SPMM), product),
    "spmm_chain": ((("S", K, K), *(("D", K, N),) * 3), lambda a, b, c, d: a @ (a @ b + c) + d),
    "spmm_shared_init": (
        (("S", 4, 4), *(("D", 4, 4),) * 3),
        lambda a, b, other, c: (a @ b + c, a @ other + c),
    ),
    "spmv": ((("S", M, K), ("D", K), ("D", M)), product),
    "spmv_loop": ((("S", M, K), ("D", K), ("D", M), 5), repeated),
    "two_four": (TWO_FOUR, product),
    "two_four_arg": (TWO_FOUR, product),
}
NAMES = sorted(path.stem for path in FOLDER.glob("*.mlir"))


def make_argument(random, spec, complex_):
    """Small integers, whose products are exact in every element type."""
    if not isinstance(spec, tuple):
        return spec
    kind, *shape = spec
    values = random.integers(-3, 4, shape) + (1j * random.integers(-3, 4, shape) if complex_ else 0)
    if kind == "T":
        values[:, 1::4] = values[:, 2::4] = 0
    return scipy.sparse.coo_array(values * (random.random(shape) < 0.3)) if kind == "S" else values


def dense(value):
    return value.toarray() if scipy.sparse.issparse(value) else value


def run(name, text, device, backend="auto", reference=None):
    specs, usual = SPECIAL.get(name, (SPMM, product))
    random = np.random.default_rng(NAMES.index(name))
    arguments = [make_argument(random, spec, "complex" in name) for spec in specs]
    expected = (reference or usual)(*map(dense, arguments))
    program = sparse_gpu.compile(text, device=device, backend=backend, fallback="error")
    assert "steps over its arrays" not in str(program.remarks)
    uploaded = program.upload(*arguments)
    results = [dense(result.download()) for result in program.launch(*uploaded)]
    for result, wanted in zip(results, expected if len(results) > 1 else [expected], strict=True):
        np.testing.assert_array_equal(to_standard(result), wanted)
    for value, given, parameter in zip(uploaded, arguments, program.parameters, strict=True):
        if parameter.kind != "scalar" and not parameter.written:
            np.testing.assert_array_equal(to_standard(dense(value.download())), dense(given))
    return program


@pytest.mark.parametrize("name", NAMES)
def test_program(device, name):
    program = run(name, (FOLDER / f"{name}.mlir").read_text(), device)
    assert not any(parameter.written for parameter in program.parameters)


@pytest.mark.parametrize("name", [name for name in NAMES if "two_four" not in name])
def test_program_on_the_library(gpu, name):
    gpu.take_notes()
    run(name, (FOLDER / f"{name}.mlir").read_text(), gpu, "library")
    generated = name in ("sddmm_plain", "spmm_i32")
    assert any("cusparse" in note for note in gpu.take_notes()) != generated


@pytest.mark.parametrize("name", upstream_codegen.NAMES)
def test_after_upstream_code_generation(device, name):
    stored = upstream_codegen.STORED / f"{name}.mlir"
    if shutil.which(upstream_codegen.OPT):
        text = upstream_codegen.generate(name)
    elif stored.exists():
        text = stored.read_text()
    else:
        pytest.skip("needs mlir-opt-22, or its output in programs/upstream/")
    # Upstream's SpGEMM drops C.
    drops = "gpu.spgemm_copy" in text
    run(name, text, device, reference=(lambda a, b, *_: a @ b) if drops else None)


def test_a_matrix_must_fit_the_widths_of_its_encoding(device):
    program = sparse_gpu.compile(
        (FOLDER / "spmm_idx16.mlir").read_text(), device=device, fallback="error"
    )
    wide = scipy.sparse.eye_array(1, 2**16 + 1)
    with pytest.raises(sparse_gpu.InputError, match="65537 does not fit coordinates of 16 bits"):
        program(wide, np.ones((2**16 + 1, 1)), np.ones((1, 1)))


@pytest.mark.parametrize("name", ["two_four", "two_four_arg"])
def test_a_two_four_tensor_must_be_two_four(device, name):
    program = sparse_gpu.compile(
        (FOLDER / f"{name}.mlir").read_text(), device=device, fallback="error"
    )
    with pytest.raises(sparse_gpu.InputError, match="not 2:4"):
        program(np.ones((M, K)), np.ones((K, N)), np.ones((M, N)))


@pytest.mark.parametrize("name", ["spmm_batch", "spmm_bsr", "spgemm_accumulate", "two_four_arg"])
def test_on_files(device, name, tmp_path):
    specs, reference = SPECIAL.get(name, (SPMM, product))
    arguments = [make_argument(np.random.default_rng(0), spec, False) for spec in specs]
    words = [str(FOLDER / f"{name}.mlir"), "--device", device.kind, "--check"]
    for position, value in enumerate(arguments):
        sparse = scipy.sparse.issparse(value)
        path = tmp_path / f"{position}.{'npz' if sparse else 'npy'}"
        (scipy.sparse.save_npz if sparse else np.save)(path, value)
        words += ["--input", str(path)]
    output = tmp_path / ("out.npz" if "spgemm" in name else "out.npy")
    subprocess.run([sys.executable, "-m", "sparse_gpu.run", *words, "--output", output], check=True)
    result = scipy.sparse.load_npz(output).toarray() if "spgemm" in name else np.load(output)
    np.testing.assert_array_equal(result, reference(*map(dense, arguments)))
