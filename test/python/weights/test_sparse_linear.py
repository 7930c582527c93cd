"""SparseLinear beside the dense layer, and `sparsify`."""

import copy
import importlib
import io

import pytest

from sparse_gpu import InputError

FORMATS = ["2:4", "blocks", "unstructured"]
every_format = pytest.mark.parametrize("format", FORMATS)


@pytest.fixture(scope="module")
def ours(torch):
    return importlib.import_module("sparse_gpu.torch")


@pytest.fixture
def make(torch, pytorch):
    """Gives a pruned nn.Linear."""
    torch.manual_seed(0)

    def make(format, inputs=96, outputs=64, dtype=torch.bfloat16, bias=True):
        layer = torch.nn.Linear(inputs, outputs, bias, pytorch.place, dtype)
        if format == "2:4":
            kept = (torch.rand(outputs, inputs // 4, 4).argsort(2) < 2).flatten(1)
        else:
            side = 16 if format == "blocks" else 1
            kept = torch.rand(outputs // side, inputs // side) < 0.4
            kept = kept.repeat_interleave(side, 0).repeat_interleave(side, 1)
        layer.weight.data *= kept.to(pytorch.place)
        return layer

    return make


@pytest.fixture
def x(torch, pytorch):
    return torch.randn(3, 7, 96, device=pytorch.place).bfloat16().requires_grad_()


def assert_near(found, exact):
    assert found.shape == exact.shape
    assert (found.double() - exact).norm() <= 1e-2 * exact.double().norm()


def compare(torch, layer, dense, x, call=None):
    wide, wide_x = copy.deepcopy(dense).double(), x.detach().double().requires_grad_()
    y, exact = (layer if call is None else call)(x), wide(wide_x)
    grad = torch.randn_like(y)
    layer.zero_grad()
    x.grad = None
    y.backward(grad)
    exact.backward(grad.double())
    assert y.is_contiguous()
    for pair in (y, exact), (x.grad, wide_x.grad), (layer.bias.grad, wide.bias.grad):
        assert_near(*pair)
    if layer.format == "blocks":
        blocks = wide.weight.grad.view(4, 16, 6, 16).transpose(1, 2)
        kept = dense.weight.view(4, 16, 6, 16).transpose(1, 2).flatten(2).any(2)
        assert_near(layer.values.grad, blocks[kept])


@every_format
def test_results_and_gradients(ours, torch, make, x, format):
    dense = make(format)
    layer = ours.SparseLinear(dense)
    assert layer.format == format and torch.equal(layer.weight, dense.weight)
    compare(torch, layer, dense, x)
    torch.compiler.reset()
    compare(torch, layer, dense, x, torch.compile(layer, backend="aot_eager", fullgraph=True))
    with torch.inference_mode():
        assert_near(layer(x[0, 0]), dense(x[0, 0]))
        assert layer(x[:0]).shape == (0, 7, 64)
    with torch.autocast(x.device.type, torch.bfloat16):
        assert_near(layer(x.float()), dense(x))


def test_blocks_train_in_f32_under_autocast(ours, torch, make, x):
    layer = ours.SparseLinear(make("blocks", dtype=torch.float32))
    optimizer, losses = torch.optim.Adam(layer.parameters(), 1e-2), []
    zeros = layer.weight == 0
    for _ in range(15):
        with torch.autocast(x.device.type, torch.bfloat16):
            losses.append(layer(x).float().square().mean())
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 4 and not layer.weight[zeros].any()


@every_format
def test_copies_and_checkpoints(ours, torch, make, x, format):
    dense, other = make(format), make(format)
    layer, file = ours.SparseLinear(dense), io.BytesIO()
    state = layer.state_dict()
    assert sum(it.nbytes for it in state.values()) < 0.65 * dense.weight.nbytes
    torch.save(layer, file)
    file.seek(0)
    loaded = ours.SparseLinear(make(FORMATS[FORMATS.index(format) - 1]))
    loaded.load_state_dict({name: it.cpu() for name, it in state.items()})
    moved = copy.deepcopy(layer).cpu().half().to(x.device, torch.bfloat16)
    for it in loaded, moved, torch.load(file, weights_only=False):
        assert it.format == format
        compare(torch, it, dense, x)
    layer.load_state_dict(other.state_dict())
    compare(torch, layer, other, x)


def test_the_documented_form_of_unstructured_weights(ours, torch, pytorch):
    dense = torch.nn.Linear(10, 2, False, pytorch.place, torch.half)
    dense.weight.data.zero_()[[0, 0, 1], [1, 9, 0]] = dense.weight.new_tensor([5, 6, 7])
    state = ours.SparseLinear(dense, format="unstructured").state_dict()
    assert {name: it.tolist() for name, it in state.items()} == {
        "values": [5, 6, 7],
        "bitmap": [[2, 2], [1, 0]],
    }


def test_refusals(ours, torch, make, x):
    layer = ours.SparseLinear(make("blocks"))
    state, before = layer.state_dict(), layer.weight.clone()
    for call, message in [
        (lambda: layer.weight.mul_(2), "is a copy"),
        (lambda: setattr(layer, "weight", before), "cannot be assigned"),
        (lambda: layer(x[..., 1:]), r"\(3, 7, 95\), but the layer takes 96"),
        (lambda: layer.load_state_dict(state | {"col_indices": state["col_indices"] + 6}), "rise"),
        (
            lambda: layer.load_state_dict(state | {"values": state["values"][1:]}),
            "col_indices must",
        ),
        (lambda: ours.SparseLinear(make("unstructured"), format="2:4"), r"the group at \["),
        (lambda: ours.SparseLinear(make("unstructured", dtype=torch.float32)), "not torch.float32"),
        (lambda: ours.SparseLinear(make("unstructured")).float(), "not torch.float32"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert torch.equal(layer.weight, before)


@every_format
def test_a_captured_layer_never_keeps_old_weights(gpu, ours, torch, make, x, format):
    dense = make(format)
    layer, graph = ours.SparseLinear(dense), torch.cuda.CUDAGraph()
    with torch.no_grad():
        before = layer(x)
        with torch.cuda.graph(graph):
            y = layer(x)
    layer.load_state_dict({name: -it for name, it in dense.state_dict().items()})
    graph.replay()
    assert torch.equal(y, -before)
    with pytest.raises(InputError, match="has captured this layer"):
        layer.half()


def test_sparsify(ours, torch, make, x):
    from torch.nn.utils import prune

    def build():
        layers = [make(it, 96, 96) for it in FORMATS]
        plain = [torch.nn.Linear(96, 96).to(x) for _ in range(2)]
        return torch.nn.Sequential(*layers, torch.nn.Sequential(*plain), layers[0])

    model = build()
    prune.l1_unstructured(model[3][0], "weight", 0.8)
    exact = model(x).double()
    with pytest.raises(InputError, match=r"^layer '1': the input is not 2:4"):
        ours.sparsify(model, format="2:4")
    assert type(model[0]) is torch.nn.Linear
    done = ours.sparsify(model)
    assert done.formats == dict(zip("012", FORMATS, strict=True)) | {"3.0": "unstructured"}
    assert done.skipped == {"3.1": "only 0% of it is zeros"} and model[4] is model[0]
    assert done.dense_bytes == 4 * 2 * 96 * 96 and "4 layers went from 0.07 MiB" in str(done)
    assert_near(model(x), exact)

    fresh, state = build(), model.state_dict()
    ours.sparsify(fresh, state_dict=state)
    fresh.load_state_dict(state)
    assert torch.equal(fresh(x), model(x))


def test_sparsify_makes_no_layer_larger(torch):
    from sparse_gpu.torch import sparsify

    model = torch.nn.Sequential(torch.nn.Linear(4096, 1).half())
    model[0].weight.data[:, :2000] = 0
    done = sparsify(model)
    assert done.saved_bytes == 0 and "too small" in done.skipped["0"]
    assert sparsify(model, format="unstructured").formats == {"0": "unstructured"}


def test_it_loads_a_state_that_has_a_pruning_mask(torch):
    from torch.nn.utils import prune

    from sparse_gpu.torch import SparseLinear

    first, second = (
        prune.l1_unstructured(torch.nn.Linear(32, 16).half(), "weight", 0.7) for _ in range(2)
    )
    layer = SparseLinear(first)
    layer.load_state_dict(second.state_dict())
    assert torch.equal(layer.weight, second.weight)
