"""Clocks for work on CuPy's current stream. Repeats adapt to a call's duration."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from statistics import median

import cupy

Call = Callable[[], object]


def once_us(call: Call) -> float:
    """The wall time of one call, from an idle stream to an idle stream."""
    stream = cupy.cuda.get_current_stream()
    stream.synchronize()
    start = time.perf_counter()
    call()
    stream.synchronize()
    return (time.perf_counter() - start) * 1e6


def wall_us(call: Call, least: int = 2, most: int = 14, budget_us: float = 50_000) -> float:
    """The median wall time of a warm call, which is repeated `least` to `most` times."""
    first = once_us(call)
    repeats = _fitting(budget_us, first, least, most)
    return median([first, *(once_us(call) for _ in range(repeats))])


def queued_us(call: Call, count: int = 50) -> float:
    """The wall time of each of `count` warm calls, with one wait after them all."""

    def repeat() -> None:
        for _ in range(count):
            call()

    call()
    return wall_us(repeat, least=0, most=4) / count


class Replay:
    """A CUDA graph of several calls, which goes round `calls` a whole number of times."""

    def __init__(self, calls: Sequence[Call], estimate_us: float) -> None:
        round_us = estimate_us * len(calls)
        least = 2 if round_us < 10_000 else 1
        rounds = _fitting(2_000, round_us, least, most=max(least, 50 // len(calls)))
        self._calls = rounds * len(calls)
        self._replays = _fitting(20_000, rounds * round_us, least=3, most=9)

        stream = cupy.cuda.get_current_stream()
        stream.begin_capture()
        try:
            for call in list(calls) * rounds:
                call()
        except BaseException:
            with suppress(cupy.cuda.runtime.CUDARuntimeError):  # It would hide the cause.
                stream.end_capture()
            raise
        self.launch: Call = stream.end_capture().launch

    def call_us(self) -> float:
        """The median time of a call. Replays are queued back to back, behind an untimed one."""
        events = [cupy.cuda.Event() for _ in range(self._replays + 1)]
        for event in events:
            self.launch()
            event.record()
        events[-1].synchronize()
        milliseconds = median(cupy.cuda.get_elapsed_time(*pair) for pair in pairwise(events))
        return float(milliseconds) * 1e3 / self._calls


def _fitting(budget_us: float, each_us: float, least: int, most: int) -> int:
    return max(least, min(most, int(budget_us / each_us)))
