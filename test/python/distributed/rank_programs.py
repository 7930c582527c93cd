"""What each rank checks of DTensor's ops on products, of the traffic, and of the examples."""

import re
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.sparse.linalg
import torch
import torch.distributed as dist
from rank_operands import assert_chunk, banded, draw, scattered, skewed, spread
from torch.distributed.tensor import DTensor, Partial, Shard

from sparse_gpu import Matrix
from sparse_gpu.distributed import shard
from sparse_gpu.distributed.exchanges import Transfer

ROOT = Path(__file__).resolve().parents[3]


def load_example(name):
    return runpy.run_path(str(ROOT / f"examples/distributed_{name}.py"))


def check_ops_on_the_result(mesh):
    a, x = skewed(), draw(61, 3)
    sharded, expected = shard(a, mesh), torch.from_numpy(a @ x.numpy())
    for _ in range(2):  # The second result is made another way.
        y = sharded @ spread(x, mesh)
        torch.testing.assert_close(y.full_tensor().cpu(), expected)
        assert_chunk(y + spread(expected, mesh), 2 * expected)


def check_an_operand_that_is_still_arriving(mesh):
    a, x = banded(64), draw(64, 3)
    sharded, terms = shard(a, mesh), DTensor.from_local(x / mesh.size(), mesh, [Partial()])
    arriving = terms.redistribute(placements=[Shard(0)], async_op=True)
    assert mesh.size() == 1 or type(arriving._local_tensor) is not torch.Tensor
    assert_chunk(sharded @ arriving, torch.from_numpy(a @ x.numpy()))


def check_that_the_local_product_overlaps_the_exchange(mesh):
    sharded, x = shard(banded(101), mesh, exchange="halo"), spread(draw(101, 3), mesh)
    events = []

    def noting(owner, name, event):
        original = getattr(owner, name)

        def call(*arguments, **options):
            events.append(event)
            return original(*arguments, **options)

        return mock.patch.object(owner, name, call)

    with (
        noting(dist, "all_to_all_single", "send"),
        noting(Transfer, "wait", "wait"),
        noting(Matrix, "__matmul__", "multiply"),
    ):
        (sharded @ x.requires_grad_()).sum().backward()
    assert events[:4] == ["send", "multiply", "wait", "multiply"]
    assert events[4:] == ["multiply", "send", "multiply", "wait"]


def check_the_count_of_bytes(mesh):
    """The example's count is what the collectives are given, and what the ranks hold."""
    count, rank = load_example("traffic")["count"], mesh.get_local_rank()
    for a in banded(101), skewed(), scattered((37, 41), 0.6):
        a = a.astype(np.float32)
        sharded, (exchange, counts) = shard(a, mesh, check=False), count(a, mesh.size())
        x, own = spread(draw(a.shape[1], 128, dtype=torch.float32), mesh), counts[rank]
        with (
            mock.patch.object(dist, "all_to_all_single", wraps=dist.all_to_all_single) as swaps,
            mock.patch.object(
                dist, "all_gather_into_tensor", wraps=dist.all_gather_into_tensor
            ) as gathers,
        ):
            sharded @ x
        received = sent = sum(it[0][0].nbytes - it[0][1].nbytes for it in gathers.call_args_list)
        for (_, _, arriving, leaving, _), _ in swaps.call_args_list:
            received += 512 * (sum(arriving) - arriving[rank])
            sent += 512 * (sum(leaving) - leaving[rank])
        assert sharded.exchange == exchange
        assert (received, sent) == (own.fetched + own.taken, own.served + own.handed)
        if exchange == "halo":
            columns = set(a[sharded.rows.start : sharded.rows.stop].indices)
            assert own.fetched == 512 * len(columns - set(sharded._columns))
        share = sharded._share
        arrays = [part for it in share._blocks for part in (it.outer, it.inner, it.values)]
        held = sum(it.shape[0] * it.dtype.itemsize for it in arrays)
        lists = share._boundary, getattr(share._exchange, "_picked", None)
        assert own.matrix == held + sum(it.nbytes for it in lists if it is not None)


def check_cg(mesh):
    example = load_example("cg")
    x, _, residual = example["solve"](mesh, 9)
    expected = scipy.sparse.linalg.spsolve(example["make_rows"](range(81), 9), np.ones(81))
    assert residual <= 1e-8
    assert_chunk(x, torch.from_numpy(expected))


def check_gcn(mesh):
    example = load_example("gcn")
    ours = list(example["train"](mesh, 203, 4))
    graph, x, labels = example["make_problem"](203)
    torch.manual_seed(1)
    model, theirs = example["GCN"](), []
    for _ in ours:
        loss = torch.nn.functional.cross_entropy(model(torch.tensor(graph.toarray()), x), labels)
        weights = list(model.parameters())
        for it, grad in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            it.data -= 0.5 * grad
        theirs.append(loss.item())
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)
    assert ours[-1] < 0.9 * ours[0]


def check_the_manual(mesh):
    """Its first snippet starts the group, and the second uses it."""
    text, names = (ROOT / "docs/distributed.md").read_text(), {"mesh": mesh, "torch": torch}
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    a = names["a"].toarray()
    assert_chunk(names["y"], torch.from_numpy(a.sum(1))[:, None].expand(-1, 64))
    assert_chunk(names["x"].grad, torch.from_numpy(a.sum(0))[:, None].expand(-1, 64))
