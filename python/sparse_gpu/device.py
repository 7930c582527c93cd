"""Where programs run."""

import functools

from sparse_gpu import _native
from sparse_gpu.errors import DeviceError, InputError

# SgpuDevice and SgpuContextFlag of Runtime.h.
_KINDS = {"host": 0, "cuda": 1}
_EXPLAIN, _TUNE = 1, 2


class Device:
    """The CPU, or the current GPU with one of its streams.

    `auto` is `cuda` if there is a GPU that we support, and `host` otherwise. `stream` is the
    address of a cudaStream_t, which must outlive this object. With `tune`, the first call on each
    matrix times the candidates. With `explain`, the runtime keeps notes for `take_notes`.
    """

    def __init__(
        self, kind: str = "auto", *, stream: int = 0, tune: bool = False, explain: bool = False
    ) -> None:
        if kind == "auto":
            kind = "cuda" if _has_gpu() else "host"
        if kind not in _KINDS:
            raise InputError(f"unknown device {kind!r}; use auto, cuda or host")
        self.kind = kind
        self.stream = stream
        self.context = _native.Context(_KINDS[kind], -1, _EXPLAIN * explain | _TUNE * tune)
        self.context.set_stream(stream)

    def __repr__(self) -> str:
        return f"<sparse_gpu.Device {self.kind} ({self.name})>"

    @property
    def name(self) -> str:
        return self.context.name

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
def _has_gpu() -> bool:
    try:
        _native.Context(_KINDS["cuda"], -1, 0)
    except DeviceError:
        return False
    return True


def as_device(device: "Device | str") -> Device:
    """Returns `device`, or the shared Device of that kind on the default stream."""
    return device if isinstance(device, Device) else _shared_device(device)


@functools.cache
def _shared_device(kind: str) -> Device:
    return Device(kind)
