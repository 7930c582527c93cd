"""TwoFourLinear as a module of PyTorch."""

import copy
import importlib
import io
import pickle
import weakref

import numpy as np
import pytest
from helpers.small_operands import integers
from test_graphs import trace

import sparse_gpu
from sparse_gpu import InputError


@pytest.fixture(scope="module")
def make(pytorch, torch):
    """Gives a layer, and an nn.Linear with its weights."""
    kind = importlib.import_module("sparse_gpu.torch").TwoFourLinear

    def make(dtype="float16", bias=True, prune=False, pruned=True, place=pytorch.place):
        dense = torch.nn.Linear(32, 24, bias, device=place, dtype=getattr(torch, dtype))
        for weights in dense.parameters():
            weights.data.copy_(pytorch.dense(integers(*weights.shape)))
        if pruned:
            dense.weight.data[:, ::2] = 0
        return kind(dense, prune=prune), dense.requires_grad_(False)

    return make


def check(layer, dense, shape=(5, 32)):
    x = dense.weight.new_tensor(integers(*shape))
    assert layer.weight.dtype == dense.weight.dtype and layer.weight.equal(dense.weight)
    assert layer(x).equal(dense(x))


@pytest.mark.parametrize(("dtype", "bias"), [("float16", True), ("bfloat16", False)])
def test_pruning_and_shapes(make, dtype, bias):
    layer, dense = make(dtype, bias, prune=True, pruned=False)
    dense.load_state_dict(layer.state_dict())
    assert (dense.weight.view(-1, 4) != 0).sum(1).max() == 2
    for shape in ((5, 32), (2, 70, 32), (32,)):
        check(layer, dense, shape)


def test_two_layers_cannot_be_tied(make, torch):
    (layer, dense), (other, _) = make(), make()
    with pytest.raises(InputError, match="cannot share their weights"):
        layer.weight = other.weight
    embedding = torch.nn.Embedding.from_pretrained(-dense.weight)
    with pytest.raises(InputError, match="cannot share their weights"):
        layer.weight = embedding.weight
    with pytest.raises(InputError, match="cannot share their weights"):
        layer.load_state_dict(dense.state_dict(keep_vars=True), assign=True)
    layer.weight *= 2
    dense.weight *= 2
    check(layer, dense)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_an_assigned_parameter_goes_on_writing(make, torch, dtype):
    layer, dense = make()
    given = {"weight": torch.nn.Parameter(dense.weight.neg_().to("cpu", getattr(torch, dtype)) * 1)}
    layer.weight = given["weight"]
    check(layer, dense)
    for it in (given["weight"], dense.weight):
        it.data.mul_(2)
        it[3].neg_()
    check(layer, dense)
    assert isinstance(given["weight"], torch.nn.Parameter)
    memory = weakref.ref(given.pop("weight").untyped_storage())
    assert memory() is None


def test_loading_compiling_and_refusals(make, torch):
    with pytest.raises(InputError, match="not 2:4"):
        make(pruned=False)
    with pytest.raises(InputError, match=r"not torch\.float32"):
        make("float32")
    layer, dense = make(prune=True, pruned=False)
    x = dense.weight.new_tensor(integers(2, 3, 32))
    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True)
    before = compiled(x)
    layer.load_state_dict({name: -it for name, it in layer.state_dict().items()})
    assert before.any() and torch.equal(compiled(x), -before)
    layer.load_state_dict(dense.state_dict())
    for model in (layer, compiled):
        y = model(x.requires_grad_())
        assert torch.equal(y, before)
        (found,) = torch.autograd.grad(y, x, before)
        torch.testing.assert_close(found, before @ layer.weight, rtol=2e-2, atol=2e-2)


def test_layers_share_one_compiled_graph(make, torch):
    from torch._dynamo.testing import CompileCounter

    torch.compiler.reset()
    counter = CompileCounter()
    for scale in (1, 2, 3):
        layer, dense = make()
        layer.weight *= scale
        dense.weight *= scale
        layer.compile(backend=counter, fullgraph=True)
        check(layer, dense)
    assert counter.frame_count == 1


def test_casts_and_moves(make, pytorch, torch):
    layer, dense = make("bfloat16", place="cpu")
    for change in (
        lambda it: it.half(),
        lambda it: it.share_memory(),
        lambda it: it.to(pytorch.place),
        lambda it: it.type(torch.bfloat16),
        lambda it: it.to("cpu", torch.half),
    ):
        check(change(torch.nn.Sequential(layer))[0], change(dense))
    with pytest.raises(InputError, match=r"not torch\.float32"):
        layer.float()
    check(layer, dense)


@pytest.mark.parametrize("assign", [False, True])
def test_loading_after_the_meta_device(make, pytorch, assign):
    layer, dense = make()
    layer.to("meta")
    if not assign:
        layer.to_empty(device=pytorch.place)
    layer.load_state_dict(dense.state_dict(), assign=assign)
    check(layer, dense)


def test_copies_and_files(make, torch):
    layer, dense = make()
    check(layer, dense)
    torch.save(layer, whole := io.BytesIO())
    torch.save(layer.state_dict(), state := io.BytesIO())
    twins = [copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))]
    twins.append(torch.load(io.BytesIO(whole.getvalue()), weights_only=False))
    kept = copy.deepcopy(layer.state_dict())
    layer.weight.zero_()
    for twin in twins:
        check(twin, dense)
    for saved in (torch.load(io.BytesIO(state.getvalue())), kept):
        assert list(saved) == ["weight", "bias"] and type(saved["weight"]) is torch.Tensor
        layer.load_state_dict(saved)
        check(layer, dense)


WRITES = {
    "mul_": lambda torch, it, new: it.weight.mul_(2),
    "copy_ of data": lambda torch, it, new: it.weight.data.copy_(new),
    "a row": lambda torch, it, new: it.weight.__setitem__(3, 0),
    "a view": lambda torch, it, new: it.weight.detach().T.chunk(2)[1].neg_(),
    "out": lambda torch, it, new: torch.neg(new, out=it.weight),
    "init": lambda torch, it, new: torch.nn.init.zeros_(it.weight),
    "foreach": lambda torch, it, new: torch._foreach_mul_([it.weight], 2),
    "data": lambda torch, it, new: setattr(it.weight, "data", new),
    "parameter": lambda torch, it, new: setattr(it, "weight", torch.nn.Parameter(new)),
    "set_": lambda torch, it, new: it.weight.set_(new.clone()),
    "set_ and a view": lambda torch, it, new: it.weight.set_(new.clone())[2].neg_(),
    "through a parameter": lambda torch, it, new: torch.nn.Parameter(it.weight, False).neg_(),
    "state dict": lambda torch, it, new: it.state_dict()["weight"].copy_(new),
}


@pytest.mark.parametrize("inference", [False, True])
@pytest.mark.parametrize("write", WRITES)
def test_a_write_to_weight_reaches_the_layer(make, torch, write, inference):
    layer, dense = make()
    new, before = dense.weight.roll(1, 1), dense.weight.clone()
    with torch.inference_mode(inference):
        for it in (layer, dense):
            WRITES[write](torch, it, new)
        assert not dense.weight.equal(before)
        check(layer, dense)


def alias(torch, weight):
    """A plain tensor on the same memory."""
    other = torch.empty(0, dtype=weight.dtype, device=weight.device)
    other.data = weight
    return other


def by_dlpack(torch, weight):
    return torch.from_dlpack(torch.utils.dlpack.to_dlpack(weight))


def fill_storage(weight, new):
    weight.untyped_storage().copy_(new.untyped_storage())


RAW_WRITES = {
    "storage": lambda torch, it, new: fill_storage(it.weight, new),
    "storage of a view": lambda torch, it, new: fill_storage(it.weight[3], new),
    "storage after set_": lambda torch, it, new: fill_storage(it.weight.set_(-new), new),
    "state dict": lambda torch, it, new: fill_storage(it.state_dict()["weight"], new),
    "to_dlpack": lambda torch, it, new: by_dlpack(torch, it.weight).copy_(new),
    "alias": lambda torch, it, new: alias(torch, it.weight).copy_(new),
}
USES = {
    "forward": lambda layer: layer,
    "pickle": lambda layer: pickle.loads(pickle.dumps(layer)),
    "deepcopy": copy.deepcopy,
    "to": lambda layer: layer.bfloat16().half(),
    "state dict": lambda layer: (layer.load_state_dict(layer.state_dict()), layer)[1],
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("write", RAW_WRITES)
def test_a_write_to_raw_memory_reaches_the_layer(make, torch, write, use):
    layer, dense = make()
    new, x = dense.weight.roll(1, 1), dense.weight.new_tensor(integers(5, 32))
    with torch.inference_mode(use == "forward"):
        RAW_WRITES[write](torch, layer, new)
    dense.weight.copy_(new)
    assert USES[use](layer)(x).equal(dense(x))
    check(layer, dense)


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("compiles", [False, True])
def test_a_pointer_that_is_kept_goes_on_writing(make, torch, compiles, prune):
    torch.compiler.reset()
    layer, dense = make(prune=prune)
    model = torch.compile(layer, backend="aot_eager", fullgraph=True) if compiles else layer
    x = dense.weight.new_tensor(integers(5, 32))
    model(x)
    memory = by_dlpack(torch, layer.weight)
    for _ in range(3):
        assert model(x).equal(dense(x))
        dense.weight.mul_(-2)
        memory.copy_(dense.weight + 0.125 * prune * (dense.weight == 0).all(0))
        if prune:
            dense.weight.copy_(sparse_gpu.prune(memory))
    assert model(x).equal(dense(x))


@pytest.mark.filterwarnings("ignore:`torch.jit.* is deprecated")
@pytest.mark.parametrize("tracer", ["compile", "make_fx", "jit", "export", "strict export"])
def test_a_raw_write_before_and_after_tracing(make, torch, tracer):
    torch.compiler.reset()
    layer, dense = make()
    x, memory = dense.weight.new_tensor(integers(5, 32)), alias(torch, layer.weight)
    memory.copy_(dense.weight.neg_())
    if tracer == "compile":
        graph = torch.compile(layer, backend="aot_eager", fullgraph=True)
    else:
        graph = trace(torch, tracer, layer, x)
    assert graph(x).equal(dense(x))
    memory.copy_(dense.weight.mul_(2))
    assert graph(x).equal(dense(x))


def test_a_collective_writes_to_the_layer(make, pytorch, torch):
    distributed = torch.distributed
    layer, dense = make()
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        dense.weight.neg_()
        distributed.scatter(layer.weight, [dense.weight], src=0)
    finally:
        distributed.destroy_process_group()
    check(layer, dense)


@pytest.mark.parametrize("compiles", [False, True])
def test_a_raw_write_that_cannot_reach_it_is_an_error(make, torch, compiles):
    torch.compiler.reset()
    layer, dense = make()
    model = torch.compile(layer, backend="aot_eager") if compiles else layer
    x, memory = dense.weight.new_tensor(integers(5, 32)), alias(torch, layer.weight)
    model(x)
    memory.fill_(1)
    with pytest.raises(InputError, match="not 2:4"):
        model(x)
    assert model(x).equal(dense(x))
    old = by_dlpack(torch, layer.weight)
    layer.weight = dense.weight.neg_().data
    assert model(x).equal(dense(x))
    old.zero_()
    with pytest.raises(InputError, match="have changed since"):
        model(x)
    assert model(x).equal(dense(x))


def test_the_layer_keeps_no_copy_alive(make, torch):
    layer, dense = make()
    for use in (torch.sum, torch.neg_, torch.neg_, lambda it: torch.save(it, io.BytesIO())):
        use(weight := layer.weight)
        memory = weakref.ref(weight.untyped_storage())
        del weight
        assert memory() is None
    (weight := layer.weight).data_ptr()
    memory = weakref.ref(weight.untyped_storage())
    del weight
    check(layer, dense)
    assert memory() is None


def test_writes_that_leave_no_version_and_those_that_leave_the_layer(make):
    layer, dense = make(place="cpu")
    for it in (layer, dense):
        it.weight.apply_(lambda value: 2 * value)
        it.weight[1].map_(it.weight[2], lambda left, right: left - right)
        it.weight.detach().set_(it.weight.new_ones(24, 32)).neg_()
    check(layer, dense)


def test_a_parameter_made_of_the_weight_shares_it(make, torch):
    layer, dense = make()
    for it in (layer, dense):
        other = torch.nn.Linear(32, 24, bias=False)
        other.weight = torch.nn.Parameter(it.weight)
        (other.weight.T * other.weight.T.detach()).sum().backward()
        torch.optim.SGD(other.parameters(), lr=3).step()
        with torch.no_grad():
            other.weight[3].neg_()
        for twin in (copy.deepcopy(other), pickle.loads(pickle.dumps(other))):
            assert type(twin.weight) is torch.nn.Parameter and twin.weight.requires_grad
            twin.weight.data.fill_(1)
        assert other.float().weight.data.fill_(1).dtype == torch.float32
    check(layer, dense)


def test_every_copy_of_the_weight_shows_a_write(make, torch):
    layer, dense = make()
    tied, kept = torch.nn.Parameter(layer.weight), by_dlpack(torch, layer.weight)
    state, first = layer.state_dict(), dense.weight.clone()
    for change in (
        lambda it: it.weight.mul_(2),
        lambda it: it.load_state_dict({name: -old for name, old in dense.state_dict().items()}),
    ):
        change(layer), change(dense)
        assert tied.equal(dense.weight) and kept.equal(dense.weight)
    kept.neg_(), dense.weight.neg_()
    check(layer, dense)
    assert tied.equal(dense.weight) and state["weight"].equal(first)


@pytest.mark.filterwarnings("ignore:`torch.jit.* is deprecated")
@pytest.mark.parametrize("tracer", ["jit", "export", "strict export"])
def test_a_graph_gets_the_new_bias_with_the_new_weights(make, pytorch, torch, tracer):
    layer, dense = make()
    x = dense.weight.new_tensor(integers(5, 32))
    graph = trace(torch, tracer, layer, x)
    saved, first = layer.state_dict(), dense(x)
    for empties in (False, True):
        dense.weight.neg_(), dense.bias.add_(3)
        if empties:
            layer.to_empty(device=pytorch.place)
        layer.load_state_dict(dense.state_dict(), assign=not empties)
        assert graph(x).equal(dense(x))
    layer.load_state_dict(saved)
    assert layer(x).equal(first)


def test_a_layer_that_starts_on_the_meta_device(make, pytorch, torch):
    (layer, dense), blank = make(), torch.nn.Linear(32, 24, device="meta").half()
    assigned, emptied = type(layer)(blank), type(layer)(blank).to_empty(device=pytorch.place)
    assigned.load_state_dict(dense.state_dict(), assign=True)
    emptied.load_state_dict(dense.state_dict())
    check(assigned, dense), check(emptied, dense)
    with pytest.raises(InputError, match="no values to pack"):
        layer.weight = blank.weight.data


def test_a_module_that_is_assigned_the_state_dict_has_a_copy(make, torch):
    (layer, dense), other = make(), torch.nn.Linear(32, 24)
    other.load_state_dict(layer.state_dict(), assign=True)
    other.weight.data.fill_(1)
    assert type(other.weight) is torch.nn.Parameter and other.weight.requires_grad
    check(layer, dense)


def test_a_write_that_cannot_reach_it_is_an_error(make, torch):
    layer, dense = make(place="cpu")
    with pytest.raises(InputError, match="not 2:4"):
        layer.weight.fill_(1)
    with pytest.raises(InputError, match=r"is \(2, 32\), not \(24, 32\)"):
        layer.weight = dense.weight[:2]
    with pytest.raises(ValueError, match="read-only"):
        layer.weight.numpy()[0] = 0
    for pair in ((layer.weight, dense.weight), (dense.weight, layer.weight)):
        with pytest.raises(InputError, match="cannot be swapped"):
            torch.utils.swap_tensors(*pair)
    for export in (torch.from_dlpack, np.from_dlpack):
        with pytest.raises(InputError, match="export a clone"):
            export(layer.weight[1])
    torch.from_dlpack(layer.weight, copy=True).zero_()
    old = layer.weight
    layer.load_state_dict(dense.state_dict(), assign=True)
    with pytest.raises(InputError, match="have changed since"):
        old.neg_()
    check(layer, dense)
    assert np.array_equal(np.asarray(layer.weight), dense.weight)


def test_new_weights_reach_a_captured_layer(gpu, make, torch):
    layer, dense = make()
    x = dense.weight.new_tensor(integers(5, 32))
    layer(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = layer(x)
    for change in (
        lambda it: it.load_state_dict({name: -old for name, old in dense.state_dict().items()}),
        lambda it: it.weight.mul_(2),
        lambda it: it.cuda().half(),
        lambda it: fill_storage(it.weight, it.weight.roll(1, 1)),
        lambda it: by_dlpack(torch, it.weight).neg_(),
    ):
        change(layer), change(dense)
        graph.replay()
        assert y.equal(dense(x))


@pytest.mark.large
@pytest.mark.parametrize("options", [{"backend": "cudagraphs"}, {"mode": "reduce-overhead"}])
def test_new_weights_reach_a_compiled_cuda_graph(gpu, make, torch, options):
    torch.compiler.reset()
    layer, dense = make()
    x, compiled = dense.weight.new_tensor(integers(5, 32)), torch.compile(layer, **options)
    for _ in range(4):
        layer.weight.neg_(), dense.weight.neg_()
        assert compiled(x).equal(dense(x))
