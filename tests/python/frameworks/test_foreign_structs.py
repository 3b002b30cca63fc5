"""The structs of DLPack and XLA that gpucore declares agree with installed packages' headers."""

import importlib.util
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]

PRELUDE = """
#include <cstddef>
#define SIZE(Ours, Theirs) static_assert(sizeof(Ours) == sizeof(Theirs));
#define FIELD(Ours, ours, Theirs, theirs) static_assert( \\
    offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours::ours) == sizeof(((Theirs*)0)->theirs));
#define VALUE(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs));
"""


def fields(ours, theirs, names):
    """`names` are separated by spaces. One that differs between the two sides reads `ours=theirs`."""
    pairs = (name.partition("=") for name in names.split())
    return [f"FIELD({ours}, {mine}, {theirs}, {other or mine})" for mine, _, other in pairs]


def whole(ours, theirs, names):
    return [f"SIZE({ours}, {theirs})", *fields(ours, theirs, names)]


def values(ours, theirs, names):
    """`ours` and `theirs` are what the names on each side start with."""
    pairs = (name.split("=") for name in names.split())
    return [f"VALUE({ours}{mine}, {theirs}{other})" for mine, other in pairs]


FLOAT8 = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
KINDS = (
    "signed_integer=Int unsigned_integer=UInt floating=Float bfloat=Bfloat complex=Complex boolean=Bool "
    "float8_e3m4=Float8_e3m4 float8_e8m0fnu=Float8_e8m0fnu"
)


DLPACK = [
    *whole("Device", "DLDevice", "type=device_type id=device_id"),
    *whole("DataType", "DLDataType", "code bits lanes"),
    *whole("Tensor", "DLTensor", "data device ndim dtype shape strides byte_offset"),
    *whole("ManagedTensor", "DLManagedTensor", "tensor=dl_tensor manager=manager_ctx deleter"),
    *whole(
        "ManagedTensorVersioned",
        "DLManagedTensorVersioned",
        "major=version.major minor=version.minor manager=manager_ctx deleter flags tensor=dl_tensor",
    ),
    *whole(
        "ExchangeTable",
        "DLPackExchangeAPI",
        "major=header.version.major minor=header.version.minor older=header.prev_api "
        "allocate=managed_tensor_allocator export_owned=managed_tensor_from_py_object_no_sync "
        "import_owned=managed_tensor_to_py_object_no_sync view=dltensor_from_py_object_no_sync "
        "current_stream=current_work_stream",
    ),
    *values("k", "DLPACK_", "MajorVersion=MAJOR_VERSION"),
    *values("k", "DLPACK_FLAG_BITMASK_", "ReadOnly=READ_ONLY IsCopied=IS_COPIED"),
    *values("DeviceType::", "kDL", "cpu=CPU cuda=CUDA cuda_host=CUDAHost cuda_managed=CUDAManaged"),
    *values("TypeCode::", "kDL", KINDS),
    *(f"VALUE(kKindsByCode[kDLFloat8_{name}], gpucore::ElementKind::float8_{name})" for name in FLOAT8),
]

START = "struct_size extensions=extension_start"
XLA = [
    "using TheirExtension = decltype(XLA_FFI_Metadata_Extension::extension_base);",  # Its name has changed.
    *whole("Extension", "TheirExtension", "struct_size type next"),
    *whole("Version", "XLA_FFI_Api_Version", f"{START} major=major_version minor=minor_version"),
    *whole("MetadataExtension", "XLA_FFI_Metadata_Extension", "base=extension_base metadata"),
    *whole("CreateError", "XLA_FFI_Error_Create_Args", f"{START} message code=errc"),
    *whole("GetStream", "XLA_FFI_Stream_Get_Args", f"{START} context=ctx stream"),
    *whole("Buffer", "XLA_FFI_Buffer", f"{START} dtype data rank shape=dims"),
    *whole("Buffers", "XLA_FFI_Args", f"{START} count=size types all=args"),
    *whole("Buffers", "XLA_FFI_Rets", f"{START} count=size types all=rets"),
    *whole("Array", "XLA_FFI_Array", "dtype size data"),
    *whole("Attributes", "XLA_FFI_Attrs", f"{START} count=size types names all=attrs"),
    # XLA makes these three, and gpucore declares only their beginnings.
    *fields("Metadata", "XLA_FFI_Metadata", "struct_size version=api_version traits"),
    *fields(
        "Api",
        "XLA_FFI_Api",
        f"{START} version=api_version internal=internal_api "
        "create_error=XLA_FFI_Error_Create get_stream=XLA_FFI_Stream_Get",
    ),
    *fields(
        "CallFrame",
        "XLA_FFI_CallFrame",
        f"{START} api context=ctx stage inputs=args outputs=rets attributes=attrs",
    ),
    *values(
        "ErrorCode::",
        "XLA_FFI_Error_Code_",
        "invalid_argument=INVALID_ARGUMENT resource_exhausted=RESOURCE_EXHAUSTED internal=INTERNAL",
    ),
    "SIZE(AttributeType, XLA_FFI_AttrType)",
    "VALUE(ExtensionType::metadata, XLA_FFI_Extension_Metadata)",
    "VALUE(AttributeType::array, XLA_FFI_AttrType_ARRAY)",
    "VALUE(DataType::s64, XLA_FFI_DataType_S64)",
    "VALUE(kCommandBufferCompatible, XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE)",
    "VALUE(0, XLA_FFI_API_MAJOR)",
]


def complaints(ours, theirs, namespace, checks):
    """What the compiler says of the checks, which is nothing if all of them hold."""
    source = f'#include "{ours}"\n#include "{theirs}"\n{PRELUDE}using namespace gpucore::{namespace};\n'
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}", "-xc++", "-"]
    result = subprocess.run(command, input=source + "\n".join(checks), capture_output=True, text=True)
    return result.stderr if result.returncode != 0 else ""


def dlpack_header(package, path):
    spec = importlib.util.find_spec(package)
    if spec is None or not (header := Path(spec.origin).parent / path).exists():
        pytest.skip(f"needs {package} with its headers")
    if not re.search(r"\bDLPackExchangeAPI\b", header.read_text()):
        pytest.skip(f"{package} has a DLPack before 1.3")
    return header


def xla_complaints(header, checks):
    return complaints("bindings/python/native/xla_abi.hpp", header, "xla", checks)


@pytest.mark.parametrize(
    ("package", "path"),
    [("tvm_ffi", "include/dlpack/dlpack.h"), ("torch", "include/ATen/dlpack.h")],
    ids=["tvm_ffi", "torch"],
)
def test_dlpack_structs_match_the_real_header(package, path):
    ours, theirs = "core/array/dlpack.hpp", dlpack_header(package, path)
    assert complaints(ours, theirs, "dlpack", DLPACK) == ""
    assert "assert" in complaints(ours, theirs, "dlpack", fields("Tensor", "DLTensor", "shape=strides"))


def test_xla_structs_match_the_real_header():
    header = Path(pytest.importorskip("jax.ffi").include_dir()) / "xla/ffi/api/c_api.h"
    assert xla_complaints(header, XLA) == ""
    assert "assert" in xla_complaints(header, fields("CallFrame", "XLA_FFI_CallFrame", "inputs=rets"))
