"""Every op has a Python builder, in both forms, whose result the verifier accepts."""

import re
from pathlib import Path

import pytest

import sparse_gpu
from sparse_gpu import ir
from sparse_gpu.ir import f16, f32, i8, i16, i32, index
from sparse_gpu.ir.core import trace

ANY = (None, None)
A = ir.SpMatType(ANY, f32)
D = ir.DnMatType(ANY, f32)
V = ir.DnVecType([None], f32)
INDICES, VALUES, BYTES = (ir.MemRefType([None], element) for element in (i32, f32, i8))
LEFT = {
    "sparsity": ir.SparsityAttr(index=0, dimension=1),
    "lhs_contracting_dims": [1],
    "rhs_contracting_dims": [0],
}


class Chain:
    """Stands in for `ir.ops`, and builds each op's async form after the one before."""

    def __init__(self):
        self.tokens = []

    def __getattr__(self, name):
        def build(**fields):
            made = getattr(ir.ops, f"{name}_async")(async_dependencies=self.tokens, **fields)
            *results, token = made if isinstance(made, tuple) else [made]
            self.tokens = [token]
            return results[0] if len(results) == 1 else results

        return build if hasattr(ir.ops, f"{name}_async") else getattr(ir.ops, name)


def sparse_descriptors(op, n, indices, values):
    common = {"rows": n, "cols": n, "values": values}
    a = op.create_csr(offsets=indices, columns=indices, index_base=1, spmat_type=A, **common)
    csc, coo = (ir.SpMatType(ANY, f32, format) for format in ("csc", "coo"))
    op.create_csc(offsets=indices, row_indices=indices, spmat_type=csc, **common)
    op.create_coo(row_indices=indices, columns=indices, spmat_type=coo, **common)
    bsr = ir.SpMatType(ANY, f32, "bsr", block=(2, 4))
    op.create_bsr(
        block_rows=n, block_cols=n, offsets=indices, columns=indices, spmat_type=bsr, **common
    )
    ell = ir.SpMatType(ANY, f32, "blocked_ell", block=ANY)
    op.create_blocked_ell(block_size=n, columns=indices, spmat_type=ell, **common)
    op.set_csr_pointers(spmat=a, offsets=indices, columns=indices, values=values)
    op.set_values(descriptor=a, values=op.get_values(descriptor=a, values_type=VALUES))
    op.spmat_get_indices(spmat=a, outer_type=INDICES)
    op.validate(spmat=a, canonical=True)
    rows, cols, _ = op.spmat_get_size(spmat=a)
    op.require(condition=rows == cols, message="{0} is not {1}", numbers=[rows, cols])
    op.destroy_sp_mat(descriptor=op.cast(source=a, result_type=ir.any_sp_mat))


def dense_descriptors(op, n, values, strided):
    op.destroy_dn_vec(descriptor=op.create_dn_vec(memref=values, descriptor_type=V))
    op.destroy_dn_mat(descriptor=op.create_dn_mat(memref=strided, descriptor_type=D))
    d = op.create_ordered_dn_mat(
        rows=n, cols=n, ld=n, values=values, order="column_major", descriptor_type=D
    )
    op.dn_mat_get_info(descriptor=d)
    count, stride = op.get_strided_batch(descriptor=d)
    op.set_strided_batch(descriptor=d, count=count, stride=stride)
    op.from_raw(raw=op.get_raw(descriptor=d), borrowed=True, descriptor_type=D)
    op.release(descriptor=d)


def products(op, a, b, c, x, y, number, workspace):
    operands = {
        "spmm": {"spmat_a": a, "dnmat_b": b, "dnmat_c": c, "alg": "csr_alg2"},
        "spmv": {"spmat_a": a, "dn_x": x, "dn_y": y, "mode_a": "transpose"},
        "sddmm": {"dnmat_a": b, "dnmat_b": c, "spmat_c": a, "backend": "library"},
    }
    for name, fields in operands.items():
        getattr(op, f"{name}_buffer_size")(beta=number, **fields)
        getattr(op, f"{name}_preprocess")(workspace=workspace, **fields)
        getattr(op, name)(alpha=number, workspace=workspace, **fields)
    op.gemm(dnmat_a=b, dnmat_b=b, dnmat_c=c, accumulate=True)
    op.spsm(spmat_a=a, b=b, x=c, triangle="upper", unit_diagonal=True)
    op.spsv(spmat_a=a, b=x, x=y, triangle="lower")
    op.row_softmax(spmat=op.clone(source=op.freeze(source=a)))
    op.attention(pattern=a, queries=b, keys=b, values=b, out=c, scale=number, kernel="rows")


def algebra(op, a, d, number, workspace):
    for rearrange in (op.convert, op.convert_values, op.transpose, op.sort):
        rearrange(source=a, result_type=A)
    op.to_dense(spmat=op.from_dense(source=d, result_type=A), dnmat=d)
    factors = {"spmat_a": a, "spmat_b": a}
    op.add(beta=number, result_type=A, **factors)
    op.spgemm(addend=a, beta=number, spmat_c_type=A, **factors)
    c = op.spgemm_symbolic(mask=a, spmat_c_type=A, **factors)
    op.spgemm_numeric(spmat_c=c, **factors)
    step = {"desc": op.spgemm_create_descr(), "spmat_c": c, "compute_type": f32, **factors}
    size = ir.dim(workspace, 0)
    op.spgemm_work_estimation_or_compute(buffer_sz=size, buffer=workspace, kind="compute", **step)
    op.spgemm_copy(**step)
    op.spgemm_destroy_descr(descriptor=step["desc"])


def on_tensors(op, dense, weights):
    a = op.from_tensor(source=dense, result_type=A)
    sampled = op.sampled_matmul(a=dense, b=dense, pattern=a)
    init = op.to_tensor(source=sampled, result_type=dense.type)
    op.matmul(spmat_a=a, b=dense, init=init, epilogue=ir.region(f32)(lambda total: total))
    values, meta = op.compress(
        dense=op.prune(dense=weights, dimension=1),
        dimension=1,
        values_type=weights.type,
        meta_type=ir.TensorType(ANY, i16),
    )
    op.decompress(values=values, meta=meta, dimension=1, result_type=weights.type)
    op.dot(lhs=values, rhs=weights, meta=meta, result_type=dense.type, **LEFT)


def two_four(op, dense, values, meta, out):
    op.prune_into(dense=dense, out=dense, dimension=1)
    op.compress_into(dense=dense, values=values, meta=meta, dimension=1)
    op.decompress_into(values=values, meta=meta, out=dense, dimension=1)
    op.dot_into(lhs=values, rhs=dense, meta=meta, out=out, lhs_batching_dims=[], **LEFT)
    packed = op.pack(values=values, meta=meta, packed_type=ir.PackedType(ANY, f16))
    config = ir.MmaConfigAttr(component_type=f16, m=16)
    op.packed_dot(weights=packed, dense=dense, out=out, config=config)
    op.destroy_packed(descriptor=packed)
    op.pack_dense(dense=dense, packed_type=ir.PackedType(ANY, f16, format="auto"))


def scratch(op, n):
    op.free_scratch(memref=op.alloc_scratch(dynamic_sizes=[n], memref_type=VALUES), onward=True)


def arrays(op, memory, tensor, n):
    op.prefix_sum_in_place(numbers=memory)
    op.sort_by_key_in_place(numbers=memory, keys=memory, limit=n)
    op.sort_by_key(numbers=op.prefix_sum(numbers=tensor), keys=tensor, limit=n)


def entries(op, a, flags, rows, sums):
    body = trace(lambda i, j, x: x, [index, index, f32], "sparse_gpu.yield_entry")
    op.map_entries(source=op.normalize(source=a), others=[], body=body, result_type=A)
    op.empty_like(source=op.filter(source=a, flags=flags), result_type=A)
    op.gather_rows(source=a, rows=rows, result_type=A)
    indices = ir.MemRefType([None], i32)
    op.get_landmarks(spmat=op.row_shares(source=a, result_type=A), words_type=indices)
    op.sum_rows(spmat=a, sums=sums)
    op.multicolor(source=op.ic0(source=op.ilu0(source=a)), order=rows)


def steps(op, a, x, y, other, parts, n):
    op.spmv_dot(spmat_a=a, dn_x=x, dn_y=y, other=other, parts=parts)
    op.replay(times=n, region=ir.block(lambda: ir.ops.spmv(spmat_a=a, dn_x=x, dn_y=y)))


def graphs(op, a, x, y, b, c, edges, dense, out):
    inputs = {"pattern": a, "queries": x, "keys": x, "values": x}
    op.scored_attention(out=y, **inputs)
    op.scored_attention_grad(out_grad=x, queries_grad=y, keys_grad=y, values_grad=y, **inputs)
    op.extremum_grad(spmat_a=a, b=b, c_grad=b, b_grad=c, reduce="max")
    op.aggregate(edges=edges, x=dense, out=out, mean=True)


def masks(op, a, x, y, sums, tiles, bitmaps, indices):
    parts = {"tiles": tiles, "bitmaps": bitmaps, "offsets": indices, "indices": indices}
    op.tile_mask(source=a, **parts)
    inputs = {"queries": x, "keys": x, "values": x, "out": y, "log_sums": sums, **parts}
    op.masked_attention(**inputs)
    op.masked_attention_grad(out_grad=x, queries_grad=y, keys_grad=y, values_grad=y, **inputs)


def folds(op, a, heads, aligned):
    op.fold_rows(pattern=a, heads=heads, aligned=aligned, words=[])


PARAMETERS = {
    entries: [A, BYTES, INDICES, V],
    graphs: [
        A,
        *[ir.MemRefType((None, 2, 4), f32)] * 2,
        *[ir.MemRefType((None, 4), f32)] * 2,
        ir.MemRefType((2, None), i32),
        D,
        D,
    ],
    masks: [
        A,
        *[ir.MemRefType((1, 2, None, 8), f16)] * 2,
        ir.MemRefType((1, 2, None), f32),
        ir.MemRefType((1, 1, *ANY), i32),
        ir.MemRefType((None, 64), ir.i64),
        INDICES,
    ],
    steps: [A, V, V, VALUES, ir.MemRefType([8], ir.f64), index],
    folds: [A, index, ir.i1],
    sparse_descriptors: [index, INDICES, VALUES],
    dense_descriptors: [index, VALUES, ir.MemRefType(ANY, f32, (None, 1), None)],
    products: [A, D, D, V, V, f32, BYTES],
    algebra: [A, D, f32, BYTES],
    on_tensors: [ir.TensorType(ANY, f32), ir.TensorType(ANY, f16)],
    two_four: [ir.MemRefType(ANY, element) for element in (f16, f16, i16, f32)],
    scratch: [index],
    arrays: [ir.MemRefType((None,), index), ir.TensorType((None,), index), index],
}


@pytest.mark.parametrize("form", ["plain", "async"])
def test_every_op_can_be_built(form):
    module = ir.Module()
    for build, types in PARAMETERS.items():

        @module.function(*types, name=build.__name__)
        def _(*arguments, build=build):
            if form == "plain":
                build(ir.ops, *arguments)
            else:
                build(chain := Chain(), *arguments)
                ir.wait(*chain.tokens)

    # The functions that `main` does not reach are verified too.
    module.function(name="main")(lambda: None)
    sparse_gpu.compile(module, device="host")

    reference = (Path(__file__).parents[3] / "docs/reference/ops.md").read_text()
    documented = set(re.findall(r"^### `sparse_gpu\.(\w+)`", reference, re.MULTILINE))
    assert set(re.findall(r'"sparse_gpu\.(\w+)"', str(module))) == documented
    assert ("!gpu.async.token" in str(module)) == (form == "async")
