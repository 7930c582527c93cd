"""`Plan`: a product with settings of its own, which shows how it runs."""

from typing import Any

from sparse_gpu import _native
from sparse_gpu._core import InputError, Matrix, Packed, tracing
from sparse_gpu._core.device import EXPLAIN, PLAN_AT_ONCE, REPEAT_NOTES, TUNE
from sparse_gpu._core.library import library_of
from sparse_gpu._core.tracing import untraced
from sparse_gpu._ops import integers
from sparse_gpu._ops.attention import ATTENTION, choose_scale
from sparse_gpu._ops.dot import DOT
from sparse_gpu._ops.sddmm import SDDMM
from sparse_gpu._ops.spmm import SPMM
from sparse_gpu._program.operation import Settings, launch, obey_modes
from sparse_gpu._program.program import Program

_OPS = {it.name: it for it in (SPMM, SDDMM, ATTENTION, DOT)}


class Plan:
    """One of `spmm`, `sddmm`, `attention` and `dot`, on one matrix.

    The first call on operands of a type and layout compiles and chooses a kernel; with `tune`, by
    timing the candidates. `choice`, `ir` and `ptx` describe the latest call.
    """

    def __init__(
        self,
        op: str,
        a: Matrix | Packed,
        *,
        backend: str = "auto",
        tune: bool = False,
        deterministic: bool = False,
    ) -> None:
        if op not in _OPS:
            raise InputError(f"unknown op {op!r}; use one of {', '.join(_OPS)}")
        if not isinstance(a, kind := Packed if op == "dot" else Matrix):
            raise InputError(f"{op} needs a sparse_gpu.{kind.__name__}, not a {type(a).__name__}")
        self.op, self._a = op, a
        self._settings = Settings(backend, deterministic)
        self._flags = EXPLAIN | PLAN_AT_ONCE | REPEAT_NOTES | TUNE * tune
        # The latest call's launcher, and the settings and kind of operand that it is for.
        self._latest: tuple[_native.Launcher, Settings, object]
        self._latest = _native.Launcher(), self._settings, None
        self._operation = _OPS[op]

    def __repr__(self) -> str:
        return f"<sparse_gpu.Plan {self.op} on {self._a!r}>"

    @untraced
    def __call__(
        self,
        *operands: Any,
        out: Any = None,
        stream: Any = None,
        values: Any = None,
        scale: float | None = None,
    ) -> Any:
        """Runs on the dense operands of the function of the same name.

        `sddmm` gives just the values. `stream` is one of the operands' library. `values` stand in
        for the matrix's in one `spmm`, and `scale` is that of `attention`.
        """
        op, a, names = self.op, self._a, self._operation.inputs
        if len(operands) != len(names):
            raise InputError(f"{op} takes {', '.join(names)}, not {len(operands)} operands")
        if stream is not None:
            with library_of(operands[0], names[0]).use_stream(stream):
                return self(*operands, out=out, values=values, scale=scale)
        if (values is not None and op != "spmm") or (scale is not None and op != "attention"):
            raise InputError("only spmm takes values, and only attention a scale")
        if isinstance(a, Packed):
            return self._launch(a, *operands, out)
        state = a.source.now()
        if op == "attention":
            return self._launch(state.root, *operands, out, choose_scale(operands[0], scale))
        if op == "sddmm":
            return self._launch(state.root, *operands, out)
        if values is not None:
            return self._launch(state.root, values, *operands, out)
        state.check_unrecorded("values")
        return integers.multiply(state, operands[0], out, lambda a, *it: self._launch(a, None, *it))

    def _launch(self, *arguments: Any) -> Any:
        a = arguments[0]
        wanted = self._settings
        if not tracing.tracer.is_ordinary():
            wanted = obey_modes(wanted, self._operation, arguments)
        # Operands share their own launchers if, and only if, the same forms suit them.
        launcher, settings, kind = self._latest
        if kind is not a.launchers or (settings is not wanted and settings != wanted):
            launcher = _native.Launcher(self._flags)
            self._latest = launcher, wanted, a.launchers
        return launch(launcher, wanted, self._operation, arguments)

    @property
    def program(self) -> Program:
        if not isinstance(program := self._latest[0].label, Program):
            raise InputError("the plan has not been called yet")
        return program

    @property
    def choice(self) -> str:
        """The compiler's remarks, and then what the runtime chose and why."""
        return "\n".join([*self.program.remarks, *self._latest[0].notes.splitlines()])

    @property
    def ir(self) -> dict[str, str]:
        return self.program.ir

    @property
    def ptx(self) -> dict[str, str]:
        return self.program.ptx
