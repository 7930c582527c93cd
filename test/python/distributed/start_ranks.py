"""Starts ranks that meet in a folder, and has them run every check: FOLDER COUNT BACKEND PLACE.

Starting costs more than checking, so a group is one test.
"""

import datetime
import multiprocessing
import signal
import sys
import time
import warnings
from pathlib import Path

import rank_errors
import rank_products
import rank_programs
import torch
import torch._dynamo  # DTensor imports it late, which each forked rank would do again.
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh


def run_rank(rank, folder, count, backend, place):
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Sparse ")
    if place == "cuda":
        torch.cuda.set_device(0)
    dist.init_process_group(
        backend, Path(folder, "store").as_uri(), datetime.timedelta(minutes=3), count, rank
    )
    mesh = DeviceMesh.from_group(dist.group.WORLD, place)
    modules = [rank_products]
    # These use DTensor's own collectives, not all of which Gloo has for a GPU.
    modules += [rank_programs] if place == "cpu" or backend == "nccl" else []
    modules += [rank_errors] if count > 1 else []
    for module in modules:
        for name, check in [*vars(module).items()]:
            if name.startswith("check_"):
                start = time.monotonic()
                check(mesh)
                if rank == 0:
                    print(f"{name} passed in {time.monotonic() - start:.1f} s", flush=True)
    if count > 1 and place == "cpu":
        rank_errors.lose_the_last_rank(mesh)
    else:
        dist.destroy_process_group()


def main(folder, count, backend, place):
    count = int(count)
    # A fork spares each rank its imports, but may not use a GPU.
    context = multiprocessing.get_context("fork" if place == "cpu" else "spawn")
    ranks = [
        context.Process(target=run_rank, args=(rank, folder, count, backend, place))
        for rank in range(count)
    ]
    for rank in ranks:
        rank.start()
    deadline = time.monotonic() + 600
    for rank in ranks:
        rank.join(max(deadline - time.monotonic(), 0))
    codes = [rank.exitcode for rank in ranks]
    for rank in ranks:
        rank.kill()
    last = -signal.SIGKILL if count > 1 and place == "cpu" else 0
    assert codes == [0] * (count - 1) + [last], codes


if __name__ == "__main__":
    main(*sys.argv[1:])
