"""Our declarations of XLA's C interface agree with the installed jaxlib's header."""

import shutil
import subprocess

import pytest
from helpers.commands import SOURCE

HEADER = SOURCE / "python/XlaAbi.h"
# For each struct of ours, XLA's, and the names that both have for the members that we use.
STRUCTS = {
    "Text": ("ByteSpan", "data:ptr size:len"),
    "Version": ("Api_Version", "major:major_version minor:minor_version"),
    "Metadata": ("Metadata", "version:api_version traits:traits stateType:state_type_id"),
    "Extension": ("Metadata_Extension", "type:extension_base.type metadata:metadata"),
    "Buffer": ("Buffer", "data:data rank:rank sizes:dims"),
    "Buffers": ("Args", "count:size all:args"),
    "Attributes": ("Attrs", "count:size all:attrs"),
    "ErrorRequest": ("Error_Create_Args", "message:message code:errc"),
    "Question<void *>": ("Stream_Get_Args", "context:ctx answer:stream"),
    "Question<int32_t>": ("DeviceOrdinal_Get_Args", "context:ctx answer:device_ordinal"),
    "TypeInfo": ("TypeInfo", "destroy:deleter"),
    "TypeRequest": ("Type_Register_Args", "name:name type:type_id info:type_info"),
    "StateRequest": ("State_Get_Args", "context:ctx stage:stage type:type_id state:state"),
    "Api": (
        "Api",
        "createError:XLA_FFI_Error_Create getStream:XLA_FFI_Stream_Get "
        "registerType:XLA_FFI_Type_Register setState:XLA_FFI_State_Set "
        "getState:XLA_FFI_State_Get getOrdinal:XLA_FFI_DeviceOrdinal_Get",
    ),
    "Frame": ("CallFrame", "api:api context:ctx arguments:args results:rets attributes:attrs"),
}
NUMBERS = {
    "majorVersion": "API_MAJOR",
    "metadataExtension": "Extension_Metadata",
    "instantiating": "ExecutionStage_INSTANTIATE",
    "invalidArgument": "Error_Code_INVALID_ARGUMENT",
    "resourceExhausted": "Error_Code_RESOURCE_EXHAUSTED",
    "internalError": "Error_Code_INTERNAL",
}


@pytest.mark.skipif(not (HEADER.exists() and shutil.which("c++")), reason="needs the sources")
def test_the_layouts_agree(jax):
    claims = [f"{ours} == XLA_FFI_{theirs}" for ours, theirs in NUMBERS.items()]
    claims.append("minorVersion <= XLA_FFI_API_MINOR")
    for ours, (theirs, members) in STRUCTS.items():
        claims += [
            f"offsetof({ours}, {own}) == offsetof(XLA_FFI_{theirs}, {other})"
            for own, other in (it.split(":") for it in members.split())
        ]
    source = f'#include "{HEADER}"\n#include "xla/ffi/api/c_api.h"\nusing namespace sgpu::xla;\n'
    source += "".join(f"static_assert({it});\n" for it in claims)
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{jax.ffi.include_dir()}", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
