"""The examples that are written in linalg, against NumPy and SciPy."""

import numpy as np
import scipy.sparse
from helpers import patterns
from helpers.checks import with_values

import sparse_gpu

SIZE = 300


def load(examples, name, device):
    text = (examples / f"{name}.mlir").read_text()
    program = sparse_gpu.compile(text, device=device, fallback="error")
    assert "steps over its arrays" not in str(program.remarks)
    return program


def graph():
    pattern = patterns.scattered(SIZE, SIZE)
    return with_values(pattern, np.random.default_rng(0).uniform(0.1, 1, pattern.nnz))


def count_fused(program):
    return sum("the product's epilogue" in remark for remark in program.remarks)


def test_gcn(device, examples):
    rng, a = np.random.default_rng(1), graph()
    x, w1, b1, w2, b2 = map(rng.standard_normal, [(SIZE, 24), (24, 16), 16, (16, 7), 7])
    program = load(examples, "gcn", device)
    exact = a @ (np.maximum(a @ x @ w1 + b1, 0) @ w2) + b2
    np.testing.assert_allclose(program(a, x, w1, b1, w2, b2), exact, atol=1e-5 * abs(exact).max())
    assert count_fused(program) > 0


def test_pagerank(device, examples):
    links = graph()
    degrees = links.sum(axis=1)[:, None]
    assert (degrees == 0).any()
    moves = np.divide(
        links.toarray(), degrees, where=degrees > 0, out=np.full(links.shape, 1 / SIZE)
    )
    exact = np.linalg.solve(np.eye(SIZE) - 0.85 * moves.T, np.full(SIZE, 0.15 / SIZE))
    program = load(examples, "pagerank", device)
    np.testing.assert_allclose(program(links, 0.85, 100), exact, rtol=1e-4)
    assert count_fused(program) == 1


def test_conjugate_gradients(device, examples, monkeypatch):
    a = scipy.sparse.diags_array([-1.0, 2.001, -1.0], offsets=[-1, 0, 1], shape=(SIZE, SIZE))
    b = np.random.default_rng(2).standard_normal(SIZE)
    program = load(examples, "conjugate_gradients", device)
    x, steps = program(a, b, 1e-9, 1000)
    assert np.linalg.norm(a @ x - b) < 1e-8 and 100 < steps < 1000

    uploads, upload = [], sparse_gpu.Matrix.upload
    monkeypatch.setattr(
        sparse_gpu.Matrix, "upload", lambda *given: uploads.append(1) or upload(*given)
    )
    device.take_notes()
    assert program(a, b, 0, 100)[1] == 100
    # A GPU notes each analysis, and the host each product.
    notes = [note for note in device.take_notes() if note.startswith("spmv")]
    assert (len(uploads), len(notes)) == (1, 1 if device.kind == "cuda" else 100)


def test_shortest_paths(device, examples):
    lengths = graph()
    source = int(np.argmax(np.diff(lengths.indptr)))
    exact = scipy.sparse.csgraph.dijkstra(lengths, indices=source)
    distances = load(examples, "shortest_paths", device)(lengths, source, 40)
    np.testing.assert_allclose(distances, exact, rtol=1e-6)
