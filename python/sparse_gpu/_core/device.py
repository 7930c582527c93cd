"""Devices: the CPU, or a GPU with one of its streams."""

import functools
import itertools
import re
import sys
import traceback
import warnings
from typing import NoReturn

from sparse_gpu import _native
from sparse_gpu._core.errors import DeviceError, InputError

# SgpuDevice and SgpuContextFlag of Runtime.h, and the flag of Interop.h.
_KINDS = {"host": 0, "cuda": 1}
EXPLAIN, TUNE, REPEAT_NOTES, PLAN_AT_ONCE = 1, 2, 4, 8


class Device:
    """The CPU, or a GPU with one of its streams.

    `cuda` is the current GPU, and `cuda:1` the second. `auto` is `cuda` if there is a GPU that we
    support, and `host` otherwise, which is also called `cpu`. `stream` is the address of a
    cudaStream_t, which must exist whenever this object is given work. With `tune`, the first call
    on each matrix times the candidates. With `plan_at_once`, it analyses the matrix, which
    otherwise waits until its calls have paid for that. With `explain`, the runtime keeps notes for
    `take_notes`.
    """

    def __init__(
        self,
        kind: str = "auto",
        *,
        stream: int = 0,
        tune: bool = False,
        explain: bool = False,
        plan_at_once: bool = False,
    ) -> None:
        kind, ordinal = _locate(kind)
        self.kind = kind
        self.stream = stream
        flags = EXPLAIN * explain | TUNE * tune | PLAN_AT_ONCE * plan_at_once
        self.context = _native.Context(_KINDS[kind], ordinal, flags, stream)
        self.ordinal = self.context.ordinal

    def __repr__(self) -> str:
        return f"<sparse_gpu.Device {self.kind} ({self.name})>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle what is on a sparse_gpu.Device; export or download it")

    @property
    def name(self) -> str:
        return self.context.name

    @property
    def place(self) -> str:
        """Whose memory it uses: `host` or `cuda:N`."""
        return f"cuda:{self.ordinal}" if self.kind == "cuda" else self.kind

    def synchronize(self) -> None:
        """Waits for all work on the stream, and raises what went wrong in it."""
        self.context.synchronize()

    def trim(self) -> None:
        """Returns freed memory, which is otherwise kept for later calls, to the driver."""
        self.context.trim()

    def take_notes(self) -> list[str]:
        """What the runtime has chosen since it was last asked."""
        return self.context.take_notes().splitlines()


@functools.cache
def _choose_kind() -> str:
    """What `auto` means."""
    try:
        _native.Context(_KINDS["cuda"], -1, 0, 0)
    except DeviceError as error:
        message = (
            f"sparse_gpu runs on the CPU, which is slow ({error}); pass device='cpu' to choose it"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=count_own_frames())
        return "host"
    return "cuda"


def count_own_frames() -> int:
    """The stack level of the package's caller."""
    frames = (it.f_globals.get("__name__", "") for it, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + sum(1 for _ in itertools.takewhile(lambda it: it.startswith("sparse_gpu."), frames))


@functools.lru_cache(maxsize=64)
def _parse(name: str) -> tuple[str, int | None]:
    if numbered := re.fullmatch(r"cuda:([0-9]{1,4})", name):
        return "cuda", int(numbered[1])
    kind = _choose_kind() if name == "auto" else "host" if name == "cpu" else name
    if kind not in _KINDS:
        raise InputError(f"unknown device {name!r}; use auto, cuda, cuda:N, host or cpu")
    return kind, None if kind == "cuda" else 0


def _locate(name: str) -> tuple[str, int]:
    """The kind and the ordinal that a name stands for now."""
    if not isinstance(name, str):
        raise InputError(f"a device is a sparse_gpu.Device or a string, not {name!r}")
    kind, ordinal = _parse(name)
    return kind, _native.current_ordinal() if ordinal is None else ordinal


_SHARED: dict[tuple[str, int], Device] = {}


def as_device(device: "Device | str") -> Device:
    """Returns `device`, or the shared Device of that name on the default stream."""
    if isinstance(device, Device):
        return device
    place = _locate(device)
    return _SHARED.get(place) or _SHARED.setdefault(place, Device(device))
