"""`partition`: a numbering of a graph's nodes under which the ranks need few of each other's."""

import importlib
from typing import Any

import numpy as np
import scipy.sparse

from sparse_gpu import InputError
from sparse_gpu.distributed import layout
from sparse_gpu.distributed.building import read


def partition(a: Any, parts: int) -> np.ndarray:
    """The order of a square matrix's nodes in which each of `parts` chunks is a part by METIS.

    Shard `a[order][:, order]`, and multiply it by `x[order]`. This needs no process group, and
    gives the same order each time.
    """
    try:
        pymetis = importlib.import_module("pymetis")
    except ImportError as error:
        raise ImportError("partition needs PyMetis: install sparse-gpu[metis]") from error
    if not hasattr(parts, "__index__") or parts < 1:
        raise InputError(f"parts must be a number of ranks, not {parts!r}")
    pattern = read(a)[0]
    nodes = pattern.shape[0]
    if pattern.shape != (nodes, nodes):
        raise InputError(f"only a square matrix has a partition, but the shape is {pattern.shape}")
    sizes = np.diff(layout.chunks(nodes, parts))
    sizes = sizes[sizes > 0]
    if len(sizes) in (1, nodes) or not len(pattern.columns):
        return np.arange(nodes)

    graph = _make_undirected(pattern)
    found = pymetis.part_graph(
        len(sizes),
        pymetis.CSRAdjacency(graph.indptr, graph.indices),
        tpwgts=(sizes / nodes).tolist(),
        # Bisection keeps to the sizes, and numbers neighbouring parts alike.
        recursive=True,
        options=pymetis.Options(seed=0),
    )
    return np.argsort(_fit(graph, np.array(found.vertex_part), sizes), kind="stable")


def _make_undirected(pattern: layout.Block) -> Any:
    """METIS takes each edge once in both directions, and no loops."""
    ones = np.ones(len(pattern.columns), bool)
    links = scipy.sparse.csr_array((ones, pattern.columns, pattern.offsets), shape=pattern.shape)
    links.sum_duplicates()
    above = scipy.sparse.triu(links + links.T, k=1, format="csr")
    return above + above.T


def _fit(graph: Any, owners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Gives the parts exactly these sizes. A full one loses the nodes with fewest links in it."""
    starts = np.repeat(np.arange(len(owners)), np.diff(graph.indptr))
    links = np.bincount(starts[owners[starts] == owners[graph.indices]], minlength=len(owners))
    order = np.lexsort((-links, owners))
    found, ordered = np.bincount(owners, minlength=len(sizes)), owners[order]
    places = np.arange(len(owners)) - (found.cumsum() - found)[ordered]
    owners[order[places >= sizes[ordered]]] = np.repeat(
        np.arange(len(sizes)), np.maximum(sizes - found, 0)
    )
    return owners
