"""Measures one model on one graph, in each of the chosen forms."""

import zlib
from functools import cached_property

import torch
from torch import Tensor

from sparse_gpu.bench.gnn import graphs
from sparse_gpu.bench.gnn.models import Network
from sparse_gpu.bench.gnn.reference import InParts, measure_error
from sparse_gpu.bench.gnn.steps import Training, isolated, time_in_turns
from sparse_gpu.bench.options import Options
from sparse_gpu.bench.results import Case, Trial, describe


class Job:
    """A case's data and first parameters, which depend only on the seed and the graph's name."""

    def __init__(self, options: Options, case: Case, place: str) -> None:
        self._options, self._case, self._place = options, case, place
        self._seed = options.seed << 32 | zlib.crc32(case.matrix.encode())
        torch.manual_seed(self._seed)
        self._data = graphs.generate(case.matrix, place, options.quick)
        x, edge_index, *_ = self._data.batches[0]
        case.shape, case.nnz = (len(x), len(x)), edge_index.shape[1]

    def start(self, form: str) -> Training:
        return Training(self._make(Network), self._data, form, self._case.dtype)

    def measure(self, form: str) -> Trial:
        trial = Trial()
        with isolated():
            try:
                expected = self._expected
                # A form is charged for its edges and what it allocates, but not for the data.
                others = torch.cuda.memory_allocated() if self._place == "cuda" else 0
                self._fill(trial, form, expected)
                trial.peak_bytes = trial.peak_bytes and trial.peak_bytes - others
            except Exception as exception:
                trial.failure = trial.failure or describe(exception).splitlines()[0][:160]
        return trial

    def time_in_turns(self, trials: dict[str, Trial]) -> None:
        """Steps on new graphs are bound by the host, whose speed drifts. This times them again."""
        if len(self._data.batches) == 1:
            return
        with isolated():
            trainings = {form: self.start(form) for form, it in trials.items() if it.valid_us}
            for form, us in time_in_turns(trainings, 1 if self._options.quick else 9).items():
                trials[form].us = us

    def _fill(self, trial: Trial, form: str, expected: list[Tensor]) -> None:
        """A peer's error is recorded, but its time counts whatever that is."""
        training = self.start(form)

        def check(when: str) -> None:
            error = measure_error(training.differentiate(), expected)
            if form.startswith("ours"):
                trial.judge(error, f"{self._case.dtype} training", when)
            else:
                trial.error = error

        check("of the first step")
        trial.us = training.time_us(rounds=1 if self._options.quick else 3)
        trial.peak_bytes = training.measure_peak_bytes()
        if form.startswith("ours"):
            check("of a warm step")

    @cached_property
    def _expected(self) -> list[Tensor]:
        return Training(self._make(InParts), self._data, "edges", "f32").differentiate()

    def _make(self, kind: type[Network]) -> Network:
        torch.manual_seed(self._seed)
        model: Network = kind(self._case.op, self._data.widths).to(self._place)
        return model


def train(options: Options, case: Case, place: str = "cuda") -> None:
    job = Job(options, case, place)
    trials = {form: job.measure(form) for form in options.forms}
    job.time_in_turns(trials)
    for form, trial in trials.items():
        if form == "ours":
            case.tuned = case.untuned = trial
        elif form == "ours-compiled":
            case.variants["compiled"] = trial
        else:
            case.peers[form] = trial
