"""sparse-gpu-bench as a command: its options, its choice of cases, and a short run on a GPU."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

from sparse_gpu.bench import accuracy, generators, main, options, suite


def select(*arguments):
    subjects = suite.select(options.parse([str(argument) for argument in arguments]))
    return {subject.name: subject for subject in subjects}


def test_default_suite_is_the_generated_matrices():
    subjects = select("spmm")
    assert list(subjects) == list(generators.RECIPES)
    products = [(product.dtype, product.n) for product in subjects["gen-fem"].products]
    assert products == [("f32", 32), ("f32", 128), ("f32", 256), ("f16", 128)]
    assert [len(subject.products) for subject in select("dot").values()] == [12] * 4


def test_files_join_the_suite_and_only_square_ones_are_squared(tmp_path):
    scipy.sparse.save_npz(tmp_path / "square.npz", scipy.sparse.eye_array(3, format="csc"))
    wide = scipy.sparse.coo_array(([1, 1, 1], ([1, 1, 1], [2, 0, 2])), shape=(2, 3))
    scipy.sparse.save_npz(tmp_path / "wide.npz", wide)
    squared = select("spgemm", "--matrices", tmp_path)
    assert list(squared) == ["square", "gen-stencil", "gen-fem", "gen-road", "gen-community"]
    pattern = select("spmm", "--matrices", tmp_path)["wide"].load(np)
    assert (pattern.offsets.tolist(), pattern.columns.tolist()) == ([0, 0, 2], [0, 2])


def test_only_and_quick_narrow_the_run():
    subjects = select("spmm", "dot", "--quick", "--only", "4096x4096", "gen-road")
    assert list(subjects) == ["gen-road", "4096x4096"]
    assert subjects["gen-road"].load(np).shape == (128**2, 128**2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["spmm", "--only", "gen-raod"], "gen-raod is not one of gen-rmat, "),
        (["spmm", "--matrices", "absent"], "no .npz file in absent"),
        (["spmm", "--matrices", "."], "bad.npz: "),
    ],
)
def test_bad_input_gets_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("bad.npz", dense=np.ones(3))
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("option", "value"),
    [("--seed", "-1"), ("--json", "absent/out.json"), ("--plot", "out.txt"), ("--backend", "x")],
)
def test_bad_options_are_refused_before_the_run(option, value, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["spmm", option, value])
    assert f"argument {option}" in capsys.readouterr().err


def test_without_a_gpu_it_says_so_in_one_line():
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "sparse_gpu.bench", "spmm"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (2, "")
    (line,) = run.stderr.splitlines()
    assert "needs a CUDA GPU and CuPy" in line


@pytest.mark.parametrize("op", [it for it in options.OPS if it != "gnn"])
def test_quick_run(op, device, tmp_path, capsys):
    if device.kind != "cuda":
        pytest.skip("the benchmark needs a CUDA GPU")
    if op == "attention":
        pytest.importorskip("torch_geometric")
    if op in ("first-call", "tensors", "masks"):
        pytest.importorskip("torch")
    status = main([op, "--quick", "--json", str(tmp_path / "out.json")])
    table = capsys.readouterr().out
    assert status == 0, table
    cases = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert len(cases) == sum(len(subject.products) for subject in select(op, "--quick").values())
    for case in cases:
        assert case["ours_us"] > 0 and case["untuned_us"] > 0
        assert case["floor_us"] or case["op"] == "cold-start" or op in ("solvers", "jax")
        assert case["peer_us"] or case["dense_us"], table
        kind = "residual" if case["op"].startswith("cg") else case["dtype"]
        assert case["error"] < accuracy.TOLERANCES[kind]
