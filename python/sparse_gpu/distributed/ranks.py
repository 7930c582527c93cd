"""The ranks of a mesh, and how they all come to raise one error where one of them would."""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh

from sparse_gpu import InputError

_T = TypeVar("_T")
# What must be the same on all ranks, under the names that an error gives it.
Facts = dict[str, object]


class Ranks:
    """A mesh of one dimension, as one of its ranks sees it."""

    def __init__(self, mesh: DeviceMesh) -> None:
        if not isinstance(mesh, DeviceMesh):
            raise InputError(f"mesh must be a DeviceMesh, not a {type(mesh).__name__}")
        if mesh.ndim != 1:
            raise InputError(f"the mesh has {mesh.ndim} dimensions; choose one, as mesh[name]")
        if mesh.device_type not in ("cpu", "cuda"):
            raise InputError(f"the mesh must be on cpu or cuda, not on {mesh.device_type}")
        members = mesh.mesh.tolist()
        if dist.get_rank() not in members:
            raise InputError(f"rank {dist.get_rank()} is not in the mesh {members}")
        self.mesh, self.group = mesh, mesh.get_group()
        # DTensor orders its chunks by the mesh, and a collective its parts by the group.
        if members != (ordered := dist.get_process_group_ranks(self.group)):
            raise InputError(f"the mesh has the ranks {members}, but its group has {ordered}")
        self.rank: int = mesh.get_local_rank()
        self.count: int = mesh.size()
        on_gpu = mesh.device_type == "cuda"
        self.place = torch.device(f"cuda:{torch.cuda.current_device()}" if on_gpu else "cpu")
        # To read what has come through a GPU is to wait for that GPU.
        has_host = "cpu:" in dist.get_backend_config(self.group)
        self._mailbox = torch.device("cpu") if has_host else self.place

    def collect(self, value: _T) -> list[_T]:
        """Each rank's value."""
        values: list[Any] = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value, self.group)
        return values

    def agree(self, inspect: Callable[[], tuple[_T, Facts]]) -> _T:
        """Gives what `inspect` has found, if it has passed on every rank with the same facts.

        A rank cannot tell whether another's input has changed, so there is no call to skip.
        """
        if self.count == 1:
            return inspect()[0]
        try:
            found, facts = inspect()
        except InputError as error:
            self._compare(str(error))
            raise
        self._compare(facts)
        return found

    def _compare(self, report: Facts | str) -> None:
        """Raises unless all ranks have the same facts, or the same fault."""
        mine = int.from_bytes(hashlib.blake2b(repr(report).encode(), digest_size=7).digest())
        digests = torch.empty(self.count, dtype=torch.int64, device=self._mailbox)
        dist.all_gather_into_tensor(digests, digests.new_full((1,), mine), self.group)
        if set(digests.tolist()) != {mine}:
            raise InputError(_explain(self.collect(report))) from None


def _explain(reports: list[Facts | str]) -> str:
    facts = [it for it in reports if isinstance(it, dict)]
    if len(facts) < len(reports):
        faults = _group(reports)
        return "; ".join(
            f"on {ranks}: {fault}" for fault, ranks in faults if isinstance(fault, str)
        )
    if any(it.keys() != facts[0].keys() for it in facts):
        return "the ranks are not in the same call of sparse_gpu.distributed"
    name = next(name for name, value in facts[0].items() if any(it[name] != value for it in facts))
    sides = (f"{value} on {ranks}" for value, ranks in _group([it[name] for it in facts]))
    return f"the ranks disagree on {name}: {'; '.join(sides)}"


def _group(values: list[Any]) -> list[tuple[Any, str]]:
    """Each distinct value, and the ranks that have it."""
    groups = []
    for first, value in enumerate(values):
        if values.index(value) == first:
            ranks = [str(rank) for rank, it in enumerate(values) if it == value]
            groups.append((value, f"rank{'s' * (len(ranks) > 1)} {', '.join(ranks)}"))
    return groups
