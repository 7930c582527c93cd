"""Trains a graph convolutional network on a whole graph whose nodes are split among the ranks.

torchrun --nproc-per-node 4 examples/distributed_gcn.py
"""

import argparse
import datetime
import os

import numpy as np
import scipy.sparse
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Shard, distribute_module, distribute_tensor

from sparse_gpu.distributed import shard

CLASSES, FEATURES, HIDDEN, LINKS = 8, 32, 8, 8


class GCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(FEATURES, HIDDEN), nn.Linear(HIDDEN, CLASSES)])

    def forward(self, graph, x):
        hidden = (graph @ self.layers[0](x)).relu()
        return graph @ self.layers[1](hidden)


def make_problem(nodes):
    """Planted communities with noisy features. The seed gives every rank the same ones."""
    rng = np.random.default_rng(0)
    labels, starts = np.arange(nodes) * CLASSES // nodes, np.arange(nodes).repeat(LINKS)
    reach = np.where(rng.random(starts.size) < 0.95, nodes // CLASSES // 4, nodes)
    ends = (starts + rng.integers(-reach, reach + 1)) % nodes
    links = scipy.sparse.csr_array((np.ones(starts.size), (starts, ends)), shape=(nodes, nodes))
    links = links + links.T + scipy.sparse.eye_array(nodes)
    graph = (links / links.sum(axis=1)[:, None]).tocsr().astype(np.float32)
    x = rng.normal(size=(CLASSES, FEATURES))[labels] + 2 * rng.normal(size=(nodes, FEATURES))
    return graph, torch.from_numpy(x).float(), torch.from_numpy(labels)


def train(mesh, nodes, steps):
    graph, x, labels = make_problem(nodes)
    graph = shard(graph, mesh)
    x, labels = (distribute_tensor(it, mesh, [Shard(0)], src_data_rank=None) for it in (x, labels))
    torch.manual_seed(1)
    # Every rank has all the weights, and DTensor adds up their gradients.
    model = distribute_module(GCN(), mesh)
    for _ in range(steps):
        model.zero_grad()
        scores = model(graph, x).to_local()
        loss = nn.functional.cross_entropy(scores, labels.to_local(), reduction="sum") / nodes
        loss.backward()
        with torch.no_grad():
            for weights in model.parameters():
                weights -= 0.5 * weights.grad
            dist.all_reduce(loss, group=mesh.get_group())
        yield loss.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--nodes", type=int, default=10_000)
    options = parser.parse_args()

    if options.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    backend = "cpu:gloo,cuda:nccl" if options.device == "cuda" else "gloo"
    dist.init_process_group(backend, timeout=datetime.timedelta(minutes=2))
    mesh = DeviceMesh.from_group(dist.group.WORLD, options.device)
    for step, loss in enumerate(train(mesh, options.nodes, steps=50), 1):
        if dist.get_rank() == 0 and step in (1, 10, 50):
            print(f"step {step:2}: loss {loss:.5f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
