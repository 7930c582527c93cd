"""The graphs of `gnn`, which are generated on the device."""

from typing import NamedTuple

import torch
from torch import Tensor


class Batch(NamedTuple):
    """Edges are sorted by target. The labels are those of the first nodes, or of the `groups`."""

    x: Tensor
    edge_index: Tensor
    labels: Tensor
    groups: Tensor | None = None


class Data(NamedTuple):
    """Several batches are taken in turn, and each step sees its batch for the first time."""

    widths: tuple[int, ...]
    batches: list[Batch]


# The nodes, the pairs of them that are drawn, and the widths of the layers.
_WHOLE = {
    "medium": (169_343, 1_166_243, (128, 256, 256, 40)),
    "large": (1_000_000, 16_000_000, (100, 128, 128, 47)),
}
# The seeds and the fan-outs of a sample of the medium graph.
_SAMPLED = {"sampled-1024": (1024, (15, 10, 5)), "sampled-512": (512, (10, 10))}
_BATCHES = 8


def generate(name: str, place: str, quick: bool) -> Data:
    """It draws from PyTorch's global generator."""
    shrink = 200 if quick else 1
    if name == "molecules":
        batches = [_make_molecules(8 if quick else 128, 25, 32, 2, place) for _ in range(_BATCHES)]
        return Data((32, 128, 128, 2), batches)
    nodes, pairs, widths = _WHOLE[name if name in _WHOLE else "medium"]
    nodes, pairs = nodes // shrink, pairs // shrink
    x = torch.randn(nodes, widths[0], device=place)
    labels = torch.randint(widths[-1], (nodes,), device=place)
    whole = Batch(x, _draw_edges(nodes, pairs, place), labels)
    if name in _WHOLE:
        return Data(widths, [whole])
    seeds, fan_outs = _SAMPLED[name]
    batches = [_sample(whole, max(8, seeds // shrink), fan_outs) for _ in range(_BATCHES)]
    return Data((*widths[: len(fan_outs)], widths[-1]), batches)


def _sort(sources: Tensor, targets: Tensor, nodes: int) -> Tensor:
    """An edge_index without repeats."""
    places = (targets * nodes + sources).unique()
    return torch.stack([places % nodes, places // nodes])


def _draw_edges(nodes: int, pairs: int, place: str) -> Tensor:
    """Node i is an end in proportion to (i + 1)^-0.6. Edges go both ways, and each has a loop."""
    shares = torch.arange(1, nodes + 1, dtype=torch.float64, device=place).pow(-0.6).cumsum(0)
    draws = torch.rand(2, pairs, dtype=torch.float64, device=place) * shares[-1]
    ids = torch.randperm(nodes, device=place)
    first, second = ids[torch.searchsorted(shares, draws).clamp_(max=nodes - 1)]
    return _sort(torch.cat([first, second, ids]), torch.cat([second, first, ids]), nodes)


def _sample(whole: Batch, seeds: int, fan_outs: tuple[int, ...]) -> Batch:
    """As PyG's NeighborLoader: one graph for all layers, in which the seeds come first."""
    (sources, targets), nodes, place = whole.edge_index, len(whole.x), whole.x.device
    offsets = torch.searchsorted(targets, torch.arange(nodes + 1, device=place))
    frontier = reached = torch.randperm(nodes, device=place)[:seeds]
    chosen = []
    for fan_out in fan_outs:
        starts, ends = offsets[frontier, None], offsets[frontier + 1, None]
        draws = torch.randint(2**40, (len(frontier), fan_out), device=place)
        chosen.append((starts + draws % (ends - starts)).unique())
        found = sources[chosen[-1]].unique()
        frontier = found[~torch.isin(found, reached)]
        reached = torch.cat([reached, frontier])
    numbers = torch.empty(nodes, dtype=torch.int64, device=place)
    numbers[reached] = torch.arange(len(reached), device=place)
    edges = numbers[whole.edge_index[:, torch.cat(chosen)]]
    edge_index = _sort(edges[0], edges[1], len(reached))
    return Batch(whole.x[reached], edge_index, whole.labels[reached[:seeds]])


def _make_molecules(count: int, atoms: int, width: int, classes: int, place: str) -> Batch:
    """Each is a chain, with three more bonds at random."""
    nodes = count * atoms
    ids = torch.arange(nodes, device=place).view(count, atoms)
    more = ids[:, :1] + torch.randint(atoms, (2, count, 3), device=place)
    first = torch.cat([ids[:, :-1], more[0]], dim=1).flatten()
    second = torch.cat([ids[:, 1:], more[1]], dim=1).flatten()
    edge_index = _sort(torch.cat([first, second]), torch.cat([second, first]), nodes)
    x, labels = torch.randn(nodes, width, device=place), torch.randint(classes, (count,))
    return Batch(x, edge_index, labels.to(place), ids.flatten() // atoms)
