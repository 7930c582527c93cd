"""What upstream's GPU code generation makes of the programs in linalg/.

As a script, it stores that in linalg/upstream/, for a host without mlir-opt-22.
"""

import subprocess
from pathlib import Path

PROGRAMS = Path(__file__).parent / "linalg"
STORED = PROGRAMS / "upstream"
OPT = "mlir-opt-22"
# Upstream's own output for these two does not verify.
NAMES = sorted({it.stem for it in PROGRAMS.glob("*.mlir")} - {"spgemm_64", "spgemm_accumulate"})


def generate(name):
    flags = ["--linalg-generalize-named-ops", "--sparse-gpu-codegen=num-threads=0"]
    return subprocess.check_output([OPT, PROGRAMS / f"{name}.mlir", *flags], text=True)


if __name__ == "__main__":
    STORED.mkdir()
    for name in NAMES:
        (STORED / f"{name}.mlir").write_text(generate(name))
