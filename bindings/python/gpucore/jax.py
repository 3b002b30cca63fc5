"""Kernels inside JAX's transformations: jit, scan, vmap and custom_vjp."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from gpucore import _capi as capi
from gpucore import _native
from gpucore._errors import ArgumentError
from gpucore._module import Kernel
from gpucore._native import LaunchConfig
from gpucore._parameters import Parameter, parameters_of

if TYPE_CHECKING:
    from gpucore._native import Shape

__all__ = ["call", "in_place"]

_TARGET = "gpucore_launch"
jax.ffi.register_ffi_target(_TARGET, _native.XLA_CPU_HANDLER, platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _native.XLA_CUDA_HANDLER, platform="CUDA")

# XLA never says when it is done with a computation, so these stay loaded, whatever the user closes.
_kept: dict[object, Kernel] = {}


@dataclass(frozen=True)
class in_place:
    """Marks an array that the kernel updates. `call` returns the new value, and the old one stays as it was.

    XLA copies the array first, unless nothing else needs the old value.
    """

    array: Any


def call(kernel: Kernel, grid: Shape | LaunchConfig, /, *args: Any, shared_bytes: int = 0) -> Any:
    """`call(kernel, grid, block, *args)`, or `call(kernel, config, *args)`, as an operation of JAX's.

    A jax.ShapeDtypeStruct in a pointer's place is an output, whose contents start undefined. Returns the one
    output, or a tuple of them in the order of the parameters. Numbers must be known when JAX traces.
    """
    if isinstance(grid, LaunchConfig) and shared_bytes:
        raise TypeError("shared_bytes belongs in the LaunchConfig, where there is one")
    if isinstance(grid, LaunchConfig):
        config = grid
    elif args:
        config, args = LaunchConfig(grid, args[0], shared_bytes), args[1:]
    else:
        raise TypeError("call() takes a grid and a block, or a LaunchConfig, and then the kernel's arguments")

    parameters = parameters_of(kernel)
    if len(args) != len(parameters):
        raise ArgumentError(f"{kernel.signature} takes {len(parameters)} arguments, and got {len(args)}")
    args = tuple(map(_prepared, args, parameters, range(1, len(args) + 1)))
    inputs, outputs = {}, {}  # By the arguments' indices.
    for index, value in enumerate(args):
        if isinstance(value, in_place):
            inputs[index] = value.array
            outputs[index] = jax.ShapeDtypeStruct(value.array.shape, value.array.dtype)
        elif isinstance(value, jax.ShapeDtypeStruct):
            outputs[index] = jax.ShapeDtypeStruct(value.shape, jax.dtypes.canonicalize_dtype(value.dtype))
        elif isinstance(value, jax.Array):
            inputs[index] = value
    if not outputs:
        raise ArgumentError(
            "JAX drops a call that has no output; pass a jax.ShapeDtypeStruct or gpucore.jax.in_place(array)"
        )

    buffers = {index: (at, array.dtype, True) for at, (index, array) in enumerate(inputs.items())}
    buffers |= {
        index: (at, like.dtype, False) for at, (index, like) in enumerate(outputs.items(), len(inputs))
    }
    aliases = {at: list(outputs).index(index) for at, index in enumerate(inputs) if index in outputs}
    encoded = _native.encode_xla_call(_kept_copy(kernel), config, args, buffers)
    launch = jax.ffi.ffi_call(
        _TARGET, tuple(outputs.values()), vmap_method="sequential", input_output_aliases=aliases
    )
    # Inside shard_map, the outputs differ between the devices wherever an input does.
    axes = set().union(*map(_varying_axes, inputs.values()))
    results = launch(
        *(_varying(array, axes) for array in inputs.values()), call=np.frombuffer(encoded, np.int64)
    )
    results = [_varying(result, axes) for result in results]
    return results[0] if len(results) == 1 else tuple(results)


def _prepared(value: Any, parameter: Parameter, position: int) -> Any:
    """An array as JAX's own, and a number as the host's."""
    if isinstance(value, jax.ShapeDtypeStruct) and parameter.is_array and parameter.is_const:
        raise ArgumentError(
            f"argument {position} is an output, which a pointer to const would leave undefined"
        )
    if isinstance(value, in_place):
        return in_place(jax.numpy.asarray(value.array))
    if not isinstance(value, jax.Array | np.ndarray):
        return value
    if parameter.form == capi.PARAMETER_VALUE and value.ndim == 0:
        if isinstance(value, jax.core.Tracer):
            raise ArgumentError(
                f"argument {position} is a traced number, which only the device knows; make the parameter "
                "a pointer to const, or the number static"
            )
        return np.asarray(value)[()]
    if parameter.is_written:
        raise ArgumentError(
            f"argument {position} is an array of JAX's, which never changes, but the pointer is not to "
            "const; declare it const, or pass gpucore.jax.in_place(array)"
        )
    return jax.numpy.asarray(value)


def _varying_axes(array: Any) -> set[Any]:
    kind = jax.typeof(array)
    return set(kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma)


def _varying(array: Any, axes: set[Any]) -> Any:
    missing = axes - _varying_axes(array)
    return jax.lax.pcast(array, tuple(missing), to="varying") if missing else array


def _kept_copy(kernel: Kernel) -> Kernel:
    identity = kernel._identity
    return _kept.get(identity) or _kept.setdefault(identity, copy.deepcopy(kernel))
