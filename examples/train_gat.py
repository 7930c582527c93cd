"""Trains one PyG graph attention network twice, with and without sparse_gpu.pyg.accelerate.

The graph has planted communities, and the network learns them from a fifth of the labels.
"""

import argparse
import sys

import torch
from torch.nn import functional
from torch_geometric.nn import GATConv

import sparse_gpu.pyg

NODES, CLASSES, FEATURES, HEADS, HEAD_WIDTH = 1000, 8, 32, 4, 8
LABELLED = NODES // 5
TOLERANCE = 0.01


class GAT(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = GATConv(FEATURES, HEAD_WIDTH, heads=HEADS)
        self.second = GATConv(HEADS * HEAD_WIDTH, CLASSES)

    def forward(self, x, edge_index):
        return self.second(functional.elu(self.first(x, edge_index)), edge_index)


def make_edges(labels):
    """Nodes link mostly within their class."""
    chance = torch.where(labels[:, None] == labels, 50, 3) / NODES
    return (torch.rand_like(chance) < chance).nonzero().T


def train(x, edge_index, labels, steps, accelerated):
    """Yields the accuracy on the unlabelled nodes before each step."""
    torch.manual_seed(1)
    model = GAT().to(x.device)
    if accelerated:
        model = sparse_gpu.pyg.accelerate(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        scores = model(x, edge_index)
        functional.cross_entropy(scores[:LABELLED], labels[:LABELLED]).backward()
        optimizer.step()
        yield (scores.argmax(1) == labels)[LABELLED:].float().mean().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device

    torch.manual_seed(0)
    labels = torch.randint(CLASSES, (NODES,))
    x = torch.randn(CLASSES, FEATURES)[labels] + 2 * torch.randn(NODES, FEATURES)
    data = [it.to(device) for it in (x, make_edges(labels), labels)]

    theirs, ours = (list(train(*data, steps=30, accelerated=it)) for it in (False, True))
    print("step    PyG  accelerated")
    for step in (0, 4, 9, 29):
        print(f"{step + 1:4}  {theirs[step]:.3f}  {ours[step]:11.3f}")
    if not abs(ours[-1] - theirs[-1]) <= TOLERANCE:
        sys.exit("error: the accuracies differ")


if __name__ == "__main__":
    main()
