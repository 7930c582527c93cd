"""These tests need PyTorch, whose dense attention in f64 is their reference."""

import functools
import importlib.util
import os

import pytest

if "CI" not in os.environ and not importlib.util.find_spec("torch"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def place(pytorch):
    pytorch.torch.manual_seed(0)
    return pytorch.place


@pytest.fixture(params=["wgmma", "mma", "rows"])
def kernel(request, place, monkeypatch):
    """Makes the ops name a family, so that a call on any other fails."""
    import torch

    from sparse_gpu._ops import masked

    if place == "cpu" and request.param != "rows":
        pytest.skip("needs a GPU")
    if request.param == "wgmma" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs sm_90")
    for name in "masked_attention", "masked_attention_grad":
        named = functools.partial(getattr(masked.ops, name), kernel=request.param)
        monkeypatch.setattr(masked.ops, name, named)
    cache = _CACHES.setdefault(request.param, functools.cache(masked._define_passes.__wrapped__))
    monkeypatch.setattr(masked, "_define_passes", cache)
    return request.param


_CACHES = {}
