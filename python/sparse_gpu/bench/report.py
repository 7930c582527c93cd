"""The table that a run prints."""

import textwrap
from collections.abc import Callable, Iterator
from statistics import geometric_mean

from sparse_gpu.bench.results import Case, Results, Trial, ratio

_VARIANTS = (
    "numeric",
    "deterministic",
    "on_cupy",
    "on_pytorch",
    "compiled",
    "multicolor",
    "bcoo",
    "bcsr",
    "prepared",
)


def table(results: Results) -> str:
    lines = [f"{results.gpu}, commit {results.commit}; times in microseconds"]
    for title, cases in results.groups().items():
        lines += ["", title, *_aligned([_row(case) for case in cases])]
        lines += [*_summaries(cases), *_failures(cases)]
    return "\n".join(lines)


def _row(case: Case) -> dict[str, str]:
    name, peer = case.peer
    notes = case.tuned.notes
    return {
        "matrix": case.matrix,
        "n": _number(case.n, "d"),
        "ours": _number(case.tuned.valid_us),
        "untuned": _number(case.untuned.valid_us),
        "peer": _number(peer.us),
        "cuBLAS": _number(case.dense.valid_us if case.dense else None),
        "on the GPU": _number(case.tuned.gpu_us),
        "unfused": _number(case.unfused.valid_us if case.unfused else None),
        "floor": _number(case.floor_us),
        "speed-up": _number(case.speedup(case.tuned), ".2f"),
        **{
            it.replace("_", " "): _number(case.variants.get(it, Trial()).valid_us)
            for it in _VARIANTS
        },
        "workspace MB": _megabytes(case.workspace_bytes),
        "result MB": _megabytes(case.result_bytes),
        "matrix MB": _megabytes(case.matrix_bytes),
        "peak MB": _megabytes(case.tuned.peak_bytes),
        "peer's MB": _megabytes(peer.peak_bytes),
        "steps": _number(case.tuned.iterations, "d"),
        "peer's steps": _number(peer.iterations, "d"),
        "error": _number(case.error, ".0e"),
        "analysis": _number(case.untuned.analysis_us, ".0f"),
        "peer's": _number(peer.analysis_us, ".0f"),
        "best peer": name or "-",
        "ran": textwrap.shorten(notes[-1], 48, placeholder="...") if notes else "-",
    }


def _number(value: float | None, style: str = ".1f") -> str:
    return "-" if value is None else format(value, style)


def _megabytes(count: int | None) -> str:
    return _number(None if count is None else count / 1e6)


def _aligned(rows: list[dict[str, str]]) -> Iterator[str]:
    """Lays out the rows under their keys, without the columns that hold nothing."""
    columns = []
    for heading in rows[0]:
        cells = [row[heading] for row in rows]
        if set(cells) != {"-"}:
            pad = str.ljust if heading in ("matrix", "best peer", "ran") else str.rjust
            width = max(map(len, [heading, *cells]))
            columns.append([pad(cell, width) for cell in [heading, *cells]])
    return ("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _summaries(cases: list[Case]) -> Iterator[str]:
    yield from _summary("speed-up", cases, [it.speedup(it.tuned) for it in cases])
    yield from _summary("untuned speed-up", cases, [it.speedup(it.untuned) for it in cases])
    compiled = [it.speedup(it.variants.get("compiled", Trial())) for it in cases]
    yield from _summary("compiled speed-up", cases, compiled)
    widths = dict.fromkeys(it.n for it in cases)
    for n in widths if len(widths) > 1 else ():
        some = [it for it in cases if it.n == n]
        yield from _summary(f"untuned, n = {n}", some, [it.speedup(it.untuned) for it in some])
    yield from _summary("speed-up over cuBLAS", cases, [ratio(it.dense, it.tuned) for it in cases])
    yield from _summary("gain of fusion", cases, [it.gain_of_fusion(it.tuned) for it in cases])
    yield from _summary("untuned gain", cases, [it.gain_of_fusion(it.untuned) for it in cases])
    forced = [case for case in cases if case.forced]
    for name in forced[0].forced if forced else ():
        overheads = [ratio(it.forced.get(name), it.peers[name]) for it in forced]
        yield from _summary(f"our time over {name} called directly", forced, overheads, worst=max)


def _summary(
    title: str,
    cases: list[Case],
    values: list[float | None],
    worst: Callable[[list[tuple[float, str]]], tuple[float, str]] = min,
) -> Iterator[str]:
    ratios = [(value, _label(case)) for case, value in zip(cases, values, strict=True) if value]
    if ratios:
        mean = geometric_mean(value for value, _ in ratios)
        value, label = worst(ratios)
        yield (
            f"{title}: geometric mean {mean:.3f} over {len(ratios)} of {len(cases)} cases, "
            f"worst {value:.3f} ({label})"
        )


def _failures(cases: list[Case]) -> Iterator[str]:
    for case in cases:
        if case.failure:
            yield f"{_label(case)}: {case.failure}"
        for name, trial in (case.ours | case.others).items():
            if trial.failure:
                yield f"{_label(case)}: {name}: {trial.failure}"


def _label(case: Case) -> str:
    return case.matrix if case.n is None else f"{case.matrix}, n = {case.n}"
