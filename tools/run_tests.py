"""Runs lit, GoogleTest and pytest on the build folder given, and prints one total."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

TESTS = Path(__file__).resolve().parents[1] / "test"


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags or case.get("status") == "notrun" else "passed"


def run(name: str, command: list[str], report_flag: str) -> Counter[str]:
    """Counts a runner's JUnit report. A runner that crashes or runs nothing is one failure."""
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        try:
            status = subprocess.run([*command, f"{report_flag}{report}"]).returncode
            counts = Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
        except (OSError, ElementTree.ParseError) as error:
            print(f"{name} did not finish: {error}")
            return Counter(failed=1)
    if not counts["failed"] and (status != 0 or not counts):
        print(f"{name} exited with status {status} after {counts.total()} tests")
        counts["failed"] = 1
    return counts


def main(build: Path) -> int:
    lit = [str(build / "test/lit"), "-sv", "--show-unsupported", str(TESTS)]
    pytest = [sys.executable, "-m", "pytest", "-q", "-rfEs", str(TESTS / "python")]
    # Each worker gets a run of neighbouring tests, which share compiled programs.
    pytest += ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads spin on the others' cores.
    total = run("lit", lit, "--xunit-xml-output=")
    names = "unit", "deferral", "ranking"
    unit, deferral, ranking = (build / f"test/sparse-gpu-{name}-tests" for name in names)
    total += run("GoogleTest", [str(unit), "--gtest_brief=1"], "--gtest_output=xml:")
    total += run("deferral", [str(deferral), "--gtest_brief=1"], "--gtest_output=xml:")
    if ranking.exists():
        total += run("ranking", [str(ranking), "--gtest_brief=1"], "--gtest_output=xml:")
    else:
        print("== ranking: skipped, since the build has no CUDA toolkit")
    total += run("pytest", pytest, "--junitxml=")
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
