"""The command line of sparse-gpu-bench."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

OPS = (
    *("spmm", "sddmm", "spmv", "spgemm", "dot", "attention"),
    *("layouts", "first-call", "tensors", "gnn", "masks", "weights", "blocks", "solvers", "jax"),
)
# The models of `gnn`, its types, and the forms in which it runs a step.
MODELS = ("gcn", "sage", "sage-max", "gat", "gatv2", "transformer")
TYPES = ("f32", "bf16")
FORMS = ("ours", "ours-compiled", "edges", "edges-compiled", "csr", "csr-i32", "csr-compiled")


@dataclass(frozen=True)
class Options:
    ops: list[str]
    matrices: Path | None
    only: list[str] | None
    seed: int
    quick: bool
    backend: str
    json: Path | None
    plot: Path | None
    models: Sequence[str]
    types: Sequence[str]
    forms: Sequence[str]


def parse(argv: Sequence[str] | None) -> Options:
    parser = argparse.ArgumentParser(
        prog="sparse-gpu-bench",
        description="Time sparse products beside cuSPARSE, cuSPARSELt and cuBLAS, and check "
        "every result against float64. Needs a CUDA GPU and CuPy.",
    )
    add = parser.add_argument
    add("ops", nargs="+", choices=OPS, metavar="OP", help=", ".join(OPS))
    add("--matrices", type=Path, metavar="DIR", help="add the patterns of DIR's SciPy .npz files")
    add("--only", nargs="+", metavar="NAME", help="run only these matrices, graphs or shapes")
    add("--seed", type=_seed, default=0, metavar="N", help="of patterns and values (default: 0)")
    add("--quick", action="store_true", help="small generated matrices and fewer cases")
    add(
        "--backend",
        choices=("auto", "library", "generated"),
        default="auto",
        help="what our programs are compiled to (default: auto)",
    )
    add("--json", type=_output, metavar="FILE", help="write every measurement")
    add("--plot", type=_picture, metavar="FILE", help="draw the speed-ups (.png, .svg or .pdf)")
    for name, known in {"models": MODELS, "types": TYPES, "forms": FORMS}.items():
        text = f"of gnn, run only these: {', '.join(known)}"
        add(f"--{name}", nargs="+", choices=known, default=known, metavar="NAME", help=text)
    arguments = parser.parse_args(argv)
    arguments.ops = list(dict.fromkeys(arguments.ops))
    return Options(**vars(arguments))


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 up")
    return int(text)


def _output(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a file in an existing directory")
    return path


def _picture(text: str) -> Path:
    if not text.endswith((".png", ".svg", ".pdf")):
        raise argparse.ArgumentTypeError(f"{text} does not end in .png, .svg or .pdf")
    return _output(text)
