"""The cases of `sparse-gpu-bench gnn`, at a small size on either device."""

import json

import pytest

from sparse_gpu.bench import accuracy, main, options, report, suite
from sparse_gpu.bench.results import Case, Results


@pytest.fixture
def cases(torch):
    pytest.importorskip("torch_geometric")
    from sparse_gpu.bench.gnn import cases

    return cases


def train(cases, pytorch, model, graph, dtype, *forms):
    case = Case(model, graph, dtype, None)
    cases.train(options.parse(["gnn", "--quick", "--forms", *forms]), case, pytorch.place)
    return case


def test_options_narrow_the_run():
    def select(words):
        subjects = suite.select(options.parse(words.split()))
        return [(it.name, product.op, product.dtype) for it in subjects for product in it.products]

    assert len(select("gnn")) == 26
    assert select("gnn --models gat sage-max --types bf16 --only large") == [
        ("large", "gat", "bf16")
    ]


@pytest.mark.large
@pytest.mark.parametrize(
    ("model", "graph", "dtype"),
    [
        ("gcn", "medium", "f32"),
        ("gatv2", "medium", "f32"),
        ("sage", "sampled-512", "f32"),
        ("sage", "molecules", "bf16"),
    ],
)
def test_a_case(cases, pytorch, model, graph, dtype, monkeypatch):
    monkeypatch.setattr("sparse_gpu.bench.gnn.reference.EDGES_AT_ONCE", 3000)
    case = train(cases, pytorch, model, graph, dtype, "ours", "edges", "csr")
    table = report.table(Results("Test", "abc", {}, [case]))
    assert case.speedup(case.tuned) and not case.counts_against_us, table
    assert case.error < accuracy.TOLERANCES[f"{dtype} training"]
    errors = [it.error for it in case.peers.values() if it.valid_us]
    assert max(errors) < accuracy.TOLERANCES[f"{dtype} training"]
    assert bool(case.to_json()["peak_bytes"]) == (pytorch.place == "cuda")


def test_a_wrong_gradient_counts_against_us(cases, pytorch, monkeypatch):
    from sparse_gpu.pyg import convolutions, passing

    def detach(graph, x, *others):
        return passing.combine_passing(graph, x.detach(), *others)

    monkeypatch.setattr(convolutions, "combine_passing", detach)
    case = train(cases, pytorch, "sage", "molecules", "f32", "ours", "edges")
    assert case.counts_against_us and case.tuned.valid_us is None


@pytest.mark.large
def test_the_command(cases, cupy, tmp_path, capsys):
    words = "gnn --quick --models gat --types bf16 --only medium --forms ours edges --json"
    assert main([*words.split(), str(tmp_path / "out.json")]) == 0, capsys.readouterr().out
    (case,) = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert case["peer"] == "edges" and case["peak_bytes"] > 0 and case["peer_peak_bytes"] > 0
