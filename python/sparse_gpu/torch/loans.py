"""The dense copies that a layer has lent, and the writes to their memory that no tensor reports.

PyTorch's copy-on-write mark is the seal that tells which copies to look at. A storage loses it, and
stays where it is, as soon as anything takes a pointer through which it could write.
"""

import contextlib
import functools
import operator
import sys
import weakref
from collections.abc import Callable

import torch
from torch import Tensor, UntypedStorage

from sparse_gpu._core import InputError, tracing
from sparse_gpu._core.tracing import untraced
from sparse_gpu.libraries.pytorch import is_capturing
from sparse_gpu.torch.unseen import outside_the_graph

Recall = Callable[[], Tensor]

is_sealed: Callable[[Tensor], bool] = torch._C._is_cow_tensor


def seal(dense: Tensor) -> None:
    """The memory of some allocators takes no seal, and so is always looked at."""
    with contextlib.suppress(RuntimeError):
        torch._lazy_clone(dense)


def unseal(dense: Tensor) -> None:
    dense.data_ptr()


class Loan:
    """One dense copy, whose storage holds this.

    `recall` gives what the copy last held, and `store` packs it into the layer, or refuses to.
    """

    def __init__(
        self,
        lender: "Loans",
        dense: Tensor,
        recall: Recall,
        store: Callable[[Tensor], None],
        *,
        is_state: bool,
    ) -> None:
        # A state dict keeps its weights, and a parameter made of it is another module's own.
        self.is_state, self.generation = is_state, lender.generation
        self.lender, self.recall, self._store = lender, recall, store
        self._shape, self._dtype = dense.shape, dense.dtype
        # Whether only the lender still has the copy.
        self.is_returned = False
        if not dense.is_meta:
            memory = dense.untyped_storage()
            memory.__class__, memory.loan = _LentStorage, self
            lender.memories[self] = weakref.ref(memory)
            seal(dense)

    def hand_back(self, dense: Tensor) -> None:
        """A write that is refused is reported only once."""
        if dense.shape == self._shape:
            self.recall = dense.detach().clone().detach
        self._store(dense)

    def catch_up(self, dense: Tensor, present: Recall) -> None:
        was_sealed = is_sealed(dense)
        dense.copy_(present())
        if was_sealed:
            seal(dense)
        self.recall, self.generation = present, self.lender.generation

    def is_as_lent(self, dense: Tensor) -> bool:
        return torch.equal(dense.view(torch.int16), self.recall().view(torch.int16))

    def give_away(self, dense: Tensor) -> None:
        """Makes the copy an ordinary tensor, of which the layer knows nothing."""
        if self.lender.memories.pop(self, None):
            memory = dense.untyped_storage()
            del memory.loan
            memory.__class__ = UntypedStorage
            unseal(dense)

    def view(self, memory: UntypedStorage | None) -> Tensor | None:
        """The copy, if it is still there."""
        if memory is None:
            return None
        flat = torch.empty(0, dtype=self._dtype, device=memory.device).set_(memory)
        count = self._shape.numel()
        return None if len(flat) < count else flat[:count].view(self._shape)

    def find_exposed(self, memory: UntypedStorage | None) -> Tensor | None:
        """The same, if it may have been written to."""
        dense = self.view(memory)
        return None if dense is None or is_sealed(dense) else dense

    @untraced
    def take_back(self, memory: UntypedStorage) -> None:
        with outside_the_graph():
            if self.find_exposed(memory) is None:
                self.lender.memories.pop(self, None)
            else:
                self.lender.memories[self], self.is_returned = lambda: memory, True


class _LentStorage(UntypedStorage):
    """The memory of a copy, which tells its loan when the last tensor on it has gone."""

    loan: Loan | None = None

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.loan and not self.loan.is_returned and not is_finalizing():
            self.loan.take_back(self)


# torch.save looks the class of a storage up in `torch`, by its name.
_LentStorage.__name__ = UntypedStorage.__name__


class Loans:
    """All copies of one layer's weights."""

    # torch.compile runs this in its guards, as it does a GraphInput's `exposed`.
    are_settled = property(operator.call)

    def __init__(self) -> None:
        self.memories: dict[Loan, Callable[[], UntypedStorage | None]] = {}
        # Gives the layer's packed weights, even while torch.export has a fake in their place.
        self.packed: Callable[[], Tensor | None] = lambda: None
        # How often they have been replaced. torch.export would undo a count in the layer itself.
        self.generation = 0
        # The views of its bias that state dicts have.
        self.biases = weakref.WeakValueDictionary[int, Tensor]()
        # A guard cannot raise an error, so it leaves the message here.
        self._refusal: str | None = None
        _settle_before_replays()

    def lend_from(self, packed: Tensor) -> None:
        self.packed = weakref.ref(packed)
        _LENDERS[packed.untyped_storage()._cdata] = self

    def __call__(self) -> bool:
        if self.memories and self._refusal is None:
            try:
                self._hand_back()
            except InputError as error:
                self._refusal = str(error)
        return self._refusal is None

    def will_change(self, present: Recall, keep: Callable[[], Recall]) -> None:
        """Comes before the layer loses the weights that `present` gives, and `keep` saves."""
        if alike := [it for it in [*self.memories] if it.recall == present]:
            recall = keep()
            for loan in alike:
                loan.recall = recall

    def find_followers(self, writer: Loan | None) -> list[tuple[Loan, Tensor]]:
        """The other copies of the present `weight`, but for any with a write of its own."""
        return [
            (loan, dense)
            for loan, find in [*self.memories.items()]
            if loan is not writer and not loan.is_state and loan.generation == self.generation
            if (dense := loan.view(find())) is not None
            if is_sealed(dense) or loan.is_as_lent(dense)
        ]

    def settle(self) -> None:
        """Packs each copy that has been written to."""
        if not self.are_settled:
            self._report()

    @untraced
    def _report(self) -> None:
        refusal, self._refusal = self._refusal, None
        raise InputError(f"a write to the memory of the layer's weight was refused: {refusal}")

    @untraced
    def _hand_back(self) -> None:
        with outside_the_graph() if tracing.tracer.is_recorded() else contextlib.nullcontext():
            for loan, find in [*self.memories.items()]:
                dense = loan.find_exposed(find())
                # A capture cannot wait for the comparison.
                if dense is None or is_capturing(dense):
                    continue
                if loan.is_returned:
                    self.memories.pop(loan, None)
                if not loan.is_as_lent(dense):
                    loan.hand_back(dense)


# Those that may have a copy out, by the storage of their packed weights.
_LENDERS = weakref.WeakValueDictionary[int, Loans]()


def settle_for(packed: Tensor) -> None:
    """A traced graph has a layer's packed weights, and never calls the layer."""
    if _LENDERS and (loans := _LENDERS.get(packed.untyped_storage()._cdata)):
        loans.settle()


@functools.cache
def _settle_before_replays() -> None:
    """Nor does a CUDA graph, and PyTorch has no hook for its replays."""
    replay = torch.cuda.CUDAGraph.replay

    @functools.wraps(replay)
    def settle_and_replay(graph: torch.cuda.CUDAGraph) -> None:
        for key, loans in [*_LENDERS.items()] if _LENDERS else ():
            loans.settle()
            if not loans.memories:
                _LENDERS.pop(key, None)
        replay(graph)

    torch.cuda.CUDAGraph.replay = settle_and_replay
