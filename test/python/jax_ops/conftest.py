import importlib
import os

import pytest


@pytest.fixture(scope="session")
def jax(device):
    """On the tests' device. CI must not pass without it."""
    os.environ["JAX_PLATFORMS"] = "cuda" if device.kind == "cuda" else "cpu"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    module = (importlib.import_module if "CI" in os.environ else pytest.importorskip)("jax")
    module.config.update("jax_num_cpu_devices", 2)
    module.config.update("jax_default_matmul_precision", "highest")
    importlib.import_module("jax.experimental.sparse")
    return module


@pytest.fixture(scope="session")
def ours(jax):
    return importlib.import_module("sparse_gpu.jax")
