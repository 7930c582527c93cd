"""What a pickle holds of a Matrix: NumPy's copy of its indices, and its values.

Those are an array of their library, which pickles them in its own way. So a parameter stays one,
and `torch.load` can map them to another device, where the matrix then goes.
"""

from typing import Any

from sparse_gpu._core.array import Array
from sparse_gpu._core.descriptor import Descriptor
from sparse_gpu._core.device import Device, as_device
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.library import host_library, library_of
from sparse_gpu._core.own import OWN
from sparse_gpu._core.sources import Fixed, Result, Source, Transposed
from sparse_gpu._core.state import Pattern, State, Values
from sparse_gpu._core.storage import Storage
from sparse_gpu._core.unweighted import OfPattern


def save(state: State) -> dict[str, Any]:
    descriptor, values = state.pattern.descriptor, state.values
    device, fields, indices = (
        descriptor.device,
        descriptor.fields,
        (descriptor.outer, descriptor.inner),
    )
    if any(len(it.shape) != 1 for it in indices):
        raise InputError("cannot pickle a batch whose patterns are strided; download it")
    values.library.context(device).join()
    return {
        "storage": (descriptor.storage.format, descriptor.storage.block),
        "shape": descriptor.shape if fields.stacked else state.pattern.shape,
        "base": fields.base,
        "indices": [it.download().astype(descriptor.index_dtype) for it in indices],
        "values": values.to_library(
            host_library() if state.library is OWN else state.library, device
        ),
        "has_arrays": state.library is OWN,
        "is_transposed": state.flipped,
        "is_frozen": values.is_frozen,
        "is_ones": values.is_ones,
        "device": device.place,
    }


def load(saved: dict[str, Any]) -> tuple[Device, Source]:
    given, shape = saved["values"], saved["shape"]
    library = library_of(given, "values")
    if library.chooses_device:
        device = library.find_device(given, "values")
    else:
        device = as_device(saved["device"])
    values = Values.take(Array.upload(given, device) if saved["has_arrays"] else given, device)
    library.context(device).join()
    # A descriptor needs one matrix's values, even if it lends only its pattern.
    array = values.array
    if array is None or values.batch:
        array = Array.empty(tuple(given.shape[-1:]), DTYPES["f32"], device)
    outer, inner = (Array.upload(it, device) for it in saved["indices"])
    storage = Storage(*saved["storage"])
    descriptor = Descriptor.from_arrays(
        device, storage, shape, outer, inner, array, base=saved["base"]
    )
    descriptor.values, values.batch = array, values.batch or shape[:-2]
    device.context.check(descriptor.handle, True)
    pattern, flipped = Pattern(descriptor), saved["is_transposed"]
    if saved.get("is_ones"):
        source = OfPattern(pattern, library)
        return device, Transposed(source) if flipped else source
    if saved["is_frozen"]:
        return device, Fixed(pattern, values.freeze(device), flipped)
    return device, Result(State(pattern, flipped, values).bind())
