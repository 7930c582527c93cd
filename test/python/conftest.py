"""The same tests run on the host device and on a GPU.

SPARSE_GPU_TEST_DEVICE picks the device (default: auto), and SPARSE_GPU_TEST_DATA the folder that
holds matrices/ and matrix-market/ (default: shared, beside the checkout).
"""

import contextlib
import fcntl
import importlib
import os
from pathlib import Path

import pytest
from helpers import libraries

import sparse_gpu

ROOT = Path(__file__).resolve().parents[2]
KIND = os.environ.get("SPARSE_GPU_TEST_DEVICE", "auto")

pytest.register_assert_rewrite(
    "helpers.checks", "helpers.products", "helpers.ptxas", "helpers.stored_matrices"
)


def pytest_configure(config):
    config.addinivalue_line("markers", "large: too slow under compute-sanitizer")
    config.addinivalue_line("markers", "host: runs on the host even where there is a GPU")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "host" in item.fixturenames:
            item.add_marker("host")


def pytest_report_header():
    return f"device: {sparse_gpu.Device(KIND)}"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARSE_GPU_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def device():
    """It plans at once, so that a test's first call runs the kernel that the test is about."""
    return sparse_gpu.Device(KIND, explain=True, plan_at_once=True)


@pytest.fixture(scope="session")
def gpu(device):
    if device.kind != "cuda":
        pytest.skip("needs a GPU")
    return device


@pytest.fixture(scope="session")
def hopper(gpu):
    if gpu.context.compute_capability != 90:
        pytest.skip("wgmma needs sm_90a")
    return gpu


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared():
    return Path(os.environ.get("SPARSE_GPU_TEST_DATA", ROOT.parent / "shared"))


@pytest.fixture(scope="session")
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def streamed(cupy):
    """A device on a non-blocking stream, and that stream."""
    # Never destroyed: it must outlive the device, which cached programs keep.
    runtime = cupy.cuda.runtime
    address = runtime.streamCreateWithFlags(runtime.streamNonBlocking)
    device = sparse_gpu.Device("cuda", stream=address, explain=True, plan_at_once=True)
    return device, cupy.cuda.ExternalStream(address)


@pytest.fixture
def much_memory(device, tmp_path_factory):
    """Lets one of the parallel workers at a time take tens of gigabytes."""

    @contextlib.contextmanager
    def hold():
        with (tmp_path_factory.getbasetemp().parent / "memory.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                device.synchronize()
                device.trim()

    return hold


@pytest.fixture
def silence(capfd):
    """cuSPARSE prints what it refuses, so it must never be given that."""
    yield
    assert capfd.readouterr() == ("", "")


@pytest.fixture(scope="session")
def torch():
    """CI must not pass without it."""
    module = (importlib.import_module if "CI" in os.environ else pytest.importorskip)("torch")
    module.set_num_threads(1)  # On a busy machine, its threads would mostly wait for each other.
    return module


@pytest.fixture(scope="session")
def pytorch(device, torch):
    return libraries.PyTorch(device, torch)


@pytest.fixture(scope="session", params=["NumPy", "Own", "PyTorch", "CuPy"])
def library(request, device):
    name = request.param
    modules = {"PyTorch": ["torch"], "CuPy": ["cupy"]}.get(name, [])
    return getattr(libraries, name)(device, *map(request.getfixturevalue, modules))


@pytest.fixture(scope="session")
def host():
    """For what does not depend on the device, where compiling kernels would only take time."""
    return sparse_gpu.Device("host")
