"""What a run measured, and its JSON form."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sparse_gpu.bench.accuracy import TOLERANCES

BYTES_PER_US = 3.0e6  # An H100's memory.
FLOPS_PER_US = 1.6e9  # Its sparse tensor cores, counting the zeros too.


@dataclass
class Trial:
    """One implementation on one case."""

    us: float | None = None
    error: float | None = None
    analysis_us: float | None = None
    failure: str | None = None
    wrong: bool = False
    notes: list[str] = field(default_factory=list)
    gpu_us: float | None = None  # Where `us` is a wall time.
    peak_bytes: int | None = None
    # Of an iterative solve, whose `error` is its true relative residual.
    iterations: int | None = None

    @property
    def valid_us(self) -> float | None:
        return None if self.failure else self.us

    def judge(self, error: float, dtype: str, when: str) -> None:
        self.error = max(self.error or 0.0, error)
        if not error < TOLERANCES[dtype] and not self.wrong:
            self.wrong = True
            self.failure = f"wrong result {when}: the error is {error:.2g}"

    def fail(self, exception: Exception) -> None:
        self.failure = self.failure or describe(exception)


@dataclass
class Case:
    op: str
    matrix: str
    dtype: str
    n: int | None
    shape: tuple[int, int] | None = None
    nnz: int | None = None
    floor_us: float | None = None
    tuned: Trial = field(default_factory=Trial)
    untuned: Trial = field(default_factory=Trial)
    peers: dict[str, Trial] = field(default_factory=dict)
    forced: dict[str, Trial] = field(default_factory=dict)  # Ours, told to run that peer.
    variants: dict[str, Trial] = field(default_factory=dict)  # Ours, on a job that no peer ran.
    workspace_bytes: int | None = None
    result_bytes: int | None = None
    matrix_bytes: int | None = None
    dense: Trial | None = None  # cuBLAS, beside a 2:4 product.
    failure: str | None = None  # Of the benchmark itself.
    unfused: Trial | None = None  # Our sddmm and spmm, beside an attention.

    @property
    def ours(self) -> dict[str, Trial]:
        forced = {f"ours with {name}": trial for name, trial in self.forced.items()}
        unfused = {"unfused": self.unfused} if self.unfused else {}
        return {"ours": self.tuned, "untuned": self.untuned} | forced | unfused | self.variants

    @property
    def others(self) -> dict[str, Trial]:
        return self.peers | ({"cuBLAS": self.dense} if self.dense else {})

    @property
    def peer(self) -> tuple[str | None, Trial]:
        """The fastest peer whose result was right."""
        times = {name: trial.valid_us for name, trial in self.peers.items() if trial.valid_us}
        best = min(times, key=times.__getitem__, default=None)
        return best, self.peers[best] if best else Trial()

    @property
    def error(self) -> float | None:
        return max((t.error for t in self.ours.values() if t.error is not None), default=None)

    @property
    def counts_against_us(self) -> bool:
        """Whether the case broke, or ours was wrong, or failed where a library worked."""
        feasible = any(trial.valid_us for trial in self.others.values())
        return bool(
            self.failure
            or any(trial.wrong for trial in self.ours.values())
            or (feasible and (self.tuned.failure or self.untuned.failure))
            or any(trial.failure for trial in self.variants.values())
            or any(t.failure and self.peers[name].valid_us for name, t in self.forced.items())
        )

    def speedup(self, ours: Trial) -> float | None:
        return ratio(self.peer[1], ours)

    def gain_of_fusion(self, ours: Trial) -> float | None:
        return ratio(self.unfused, replace(ours, us=ours.gpu_us))

    def to_json(self) -> dict[str, Any]:
        name, peer = self.peer
        return {
            "op": self.op,
            "matrix": self.matrix,
            "dtype": self.dtype,
            "n": self.n,
            "shape": self.shape,
            "nnz": self.nnz,
            "ours_us": self.tuned.valid_us,
            "untuned_us": self.untuned.valid_us,
            "peer": name,
            "peer_us": peer.us,
            "dense_us": self.dense.valid_us if self.dense else None,
            **{f"{name}_us": trial.valid_us for name, trial in self.variants.items()},
            "workspace_bytes": self.workspace_bytes,
            "result_bytes": self.result_bytes,
            "matrix_bytes": self.matrix_bytes,
            "peak_bytes": self.tuned.peak_bytes,
            "peer_peak_bytes": peer.peak_bytes,
            "floor_us": self.floor_us,
            "error": self.error,
            "analysis_us": self.untuned.analysis_us,
            "tuning_us": self.tuned.analysis_us,
            "peer_analysis_us": peer.analysis_us,
            "failure": self.failure or self.tuned.failure or self.untuned.failure,
            "trials": {name: asdict(trial) for name, trial in (self.ours | self.others).items()},
        }


@dataclass
class Results:
    gpu: str
    commit: str
    settings: dict[str, Any]
    cases: list[Case] = field(default_factory=list)

    def groups(self) -> dict[str, list[Case]]:
        """The cases of each op and element type."""
        groups: dict[str, list[Case]] = {}
        for case in self.cases:
            groups.setdefault(f"{case.op} {case.dtype}", []).append(case)
        return groups

    def to_json(self) -> dict[str, Any]:
        cases = [case.to_json() for case in self.cases]
        return {"gpu": self.gpu, "commit": self.commit, **self.settings, "cases": cases}


def ratio(above: Trial | None, below: Trial) -> float | None:
    """One time over another, if both results were right."""
    return above.valid_us / below.valid_us if above and above.valid_us and below.valid_us else None


def describe(exception: Exception) -> str:
    return f"{type(exception).__name__}: {exception}"
