"""The programs that are timed. As in a user's, only the dense width is static."""

from typing import Any

from sparse_gpu import ir
from sparse_gpu.ir import Value, f32, ops
from sparse_gpu.ir.arrays import structured
from sparse_gpu.ir.attributes import maps
from sparse_gpu.ir.module import write_main
from sparse_gpu.ir.types import ELEMENTS, CooTensorType, CsrTensorType


def spmm(dtype: str, n: int, algorithm: Any = None, mode: Any = None) -> str:
    return write_main(
        lambda a, b, c: ops.spmm(spmat_a=a, dnmat_b=b, dnmat_c=c, alg=algorithm, mode_a=mode),
        *_types(dtype, n, 2),
    )


def linalg_spmm(n: int, fused: bool) -> str:
    """The same in f32, perhaps with a bias and a ReLU. To return `c` would be to copy it."""
    dense = ir.TensorType((None, n), f32)

    def main(a: Value, b: Value, c: Value, bias: Value) -> None:
        zero, writable = ir.constant(0, f32), {"writable": "unit"}
        (old,) = ir.operation(
            "bufferization.to_tensor", [c], [dense], {"restrict": "unit", **writable}
        )
        product = structured("linalg.matmul", [a, b], ir.fill(old, zero), lambda x, y, z: z + x * y)
        parallel = "#linalg.iterator_type<parallel>"
        layer = structured(
            "linalg.generic",
            [bias],
            product,
            lambda add, x: ir.maximum(x + add, zero),
            indexing_maps=maps([ir.AffineMap(2, [1]), ir.AffineMap(2, [0, 1])]),
            iterator_types=f"[{parallel}, {parallel}]",
        )
        result = layer if fused else product
        ir.operation("bufferization.materialize_in_destination", [result, c], [], writable)

    sparse, out = CsrTensorType((None, None), f32), ir.MemRefType((None, n), f32)
    return write_main(main, sparse, dense, out, ir.TensorType((n,), f32))


def mttkrp(rank: int) -> str:
    """`out[i, r] = sum of a[i, j, k] * b[j, r] * c[k, r]`, in f32."""
    dense = ir.TensorType((None, rank), f32)

    def main(a: Value, b: Value, c: Value) -> Value:
        picks = [0, 1, 2], [1, 3], [2, 3], [0, 3]
        kinds = "parallel", "reduction", "reduction", "parallel"
        return structured(
            "linalg.generic",
            [a, b, c],
            ir.fill(ir.empty(dense, ir.dim(a, 0)), 0),
            lambda x, y, z, total: total + x * y * z,
            indexing_maps=maps([ir.AffineMap(4, it) for it in picks]),
            iterator_types=f"[{', '.join(f'#linalg.iterator_type<{it}>' for it in kinds)}]",
        )

    return write_main(main, CooTensorType((None,) * 3, f32), dense, dense)


def _sample(x: Value, y: Value, s: Value) -> None:
    ops.sddmm(dnmat_a=x, dnmat_b=y, spmat_c=s, mode_b="transpose")


def sddmm(dtype: str, k: int) -> str:
    return write_main(_sample, *reversed(_types(dtype, k, 2)))


def attention(dtype: str, n: int, scale: float) -> str:
    def main(a: Value, q: Value, k: Value, v: Value, out: Value) -> None:
        factor = ir.constant(scale, f32)
        ops.attention(pattern=a, queries=q, keys=k, values=v, out=out, scale=factor)

    return write_main(main, *_types(dtype, n, 4))


def sddmm_and_spmm(dtype: str, n: int) -> str:
    def main(s: Value, q: Value, k: Value, v: Value, out: Value) -> None:
        _sample(q, k, s)
        ops.spmm(spmat_a=s, dnmat_b=v, dnmat_c=out)

    return write_main(main, *_types(dtype, n, 4))


def spmv(dtype: str, mode: Any = None) -> str:
    types = _csr(dtype), *[ir.DnVecType((None,), ELEMENTS[dtype])] * 2
    return write_main(lambda a, x, y: ops.spmv(spmat_a=a, dn_x=x, dn_y=y, mode_a=mode), *types)


def spgemm(dtype: str, deterministic: bool = False) -> str:
    def main(a: Value, b: Value) -> Value:
        return ops.spgemm(spmat_a=a, spmat_b=b, deterministic=deterministic, spmat_c_type=a.type)

    return write_main(main, *[_csr(dtype)] * 2)


def spgemm_numeric(dtype: str) -> str:
    types = [_csr(dtype)] * 3
    return write_main(lambda a, b, c: ops.spgemm_numeric(spmat_a=a, spmat_b=b, spmat_c=c), *types)


def dot(dtype: str, output: str, n: int, *, by_columns: bool) -> str:
    return write_main(
        lambda w, b, c: ops.packed_dot(weights=w, dense=b, out=c),
        ir.PackedType((None, None), ELEMENTS[dtype]),
        ir.MemRefType((None, n), ELEMENTS[dtype], (1, None) if by_columns else None),
        ir.MemRefType((None, n), ELEMENTS[output]),
    )


def _csr(dtype: str) -> ir.Type:
    return ir.SpMatType((None, None), ELEMENTS[dtype])


def _types(dtype: str, n: int, count: int) -> list[ir.Type]:
    """A sparse matrix, and `count` dense ones."""
    return [_csr(dtype), *[ir.DnMatType((None, n), ELEMENTS[dtype])] * count]
