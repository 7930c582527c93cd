"""Random calls of every op against a wider type: by default, tuned, and on the vendor's library.

A seed gives an op, its types, a setting and one program, through which several sets of operands
run. It gives the same on every device. SPARSE_GPU_TEST_CASES is the number of seeds; the default
is one for each op and pair of types.
"""

import os

import numpy as np
import pytest
from helpers import dots
from helpers.random_calls import CALLS
from helpers.random_operands import LONG_SCENES, SHORT_SCENES, pick

import sparse_gpu

FLOATS = [(it, it) for it in ("f32", "f64", "complex<f32>", "complex<f64>")]
HALVES = [(it, out) for it in ("f16", "bf16") for out in (it, "f32")]
INTEGERS = [("i8", "i32"), ("i8", "f32"), ("i32", "i32")]
TYPES = {
    "spmm": FLOATS + HALVES + INTEGERS,
    "spmv": FLOATS + HALVES + INTEGERS,
    "sddmm": FLOATS + HALVES,
    "spgemm": FLOATS,
    "attention": FLOATS[:1] + HALVES,
    "spsv": FLOATS,
    "spsm": FLOATS,
    "dot": dots.TYPES,
}
KINDS = [(op, types) for op, pairs in TYPES.items() for types in pairs]
SETTINGS = ("default", "tuned", "library", "planned")
SEEDS = range(int(os.environ.get("SPARSE_GPU_TEST_CASES", len(KINDS))))

pytestmark = [pytest.mark.large, pytest.mark.usefixtures("silence")]


def choose(seed):
    """Four rounds of the kinds give each of them every setting that it has."""
    turn, position = divmod(seed, len(KINDS))
    (op, types), setting = KINDS[position], SETTINGS[(turn + position) % len(SETTINGS)]
    only_our_dot = op == "dot" and (types in HALVES[1::2] or types[0].startswith("f8"))
    only_ours = op == "attention" or types[0] == "i32" or only_our_dot
    return op, types, "default" if only_ours and setting == "library" else setting


def name(seed):
    op, types, setting = choose(seed)
    return "-".join((str(seed), op, *types, setting))


@pytest.fixture(scope="module")
def tuner(device):
    return sparse_gpu.Device(device.kind, tune=True, explain=True)


@pytest.fixture(scope="module")
def usual(device):
    return sparse_gpu.Device(device.kind, explain=True)


class Refused(Exception):
    """The library does not take a call, and the error says why."""


def refusable(function, device, backend):
    """Only `backend=library` may refuse, and not by passing on a failure of the library's."""

    def call(*arguments, **options):
        try:
            return function(*arguments, **options)
        except sparse_gpu.Error as error:
            if backend != "library" or " failed: " in str(error):
                raise
            device.synchronize()
            raise Refused(str(error)) from error

    return call


@pytest.mark.parametrize("seed", SEEDS, ids=name)
def test_a_random_program(device, usual, tuner, seed):
    op, types, setting = choose(seed)
    device = {"default": usual, "tuned": tuner}.get(setting, device)
    backend = "library" if setting == "library" else "auto"
    rng = np.random.default_rng(seed)
    call = CALLS[op](rng, op, types, device, backend)
    try:
        build = refusable(sparse_gpu.compile, device, backend)
        program = build(call.text, device=device, backend=backend)
    except Refused as refusal:
        pytest.skip(str(refusal))

    scenes, refusals = [*SHORT_SCENES, LONG_SCENES[0], pick(rng, LONG_SCENES[1:])], []
    for number, scene in enumerate(scenes):
        log, operands = [], np.random.default_rng([seed, number])
        device.take_notes()
        try:
            call.run(operands, scene, refusable(program.launch, device, backend), log.append)
        except Refused as refusal:
            refusals.append(str(refusal))
        except Exception as error:
            notes = (f"runtime: {note}" for note in device.take_notes())
            error.add_note("\n".join((name(seed), call.text.strip(), *log, *notes)))
            raise
    if len(refusals) == len(scenes):
        pytest.skip(refusals[0])
