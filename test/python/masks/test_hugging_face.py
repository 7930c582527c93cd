"""The example that gives a Hugging Face model our attention."""

import runpy
import sys

import pytest


@pytest.mark.large
@pytest.mark.parametrize(("dtype", "limit"), [("float32", 1e-5), ("bfloat16", 3e-2)])
def test_the_logits_stay(place, examples, monkeypatch, capsys, dtype, limit):
    pytest.importorskip("transformers")
    monkeypatch.setattr(sys, "argv", ["hugging_face.py", "--device", place, "--dtype", dtype])
    runpy.run_path(str(examples / "hugging_face.py"), run_name="__main__")
    assert 0 < float(capsys.readouterr().out.split()[-1]) < limit
