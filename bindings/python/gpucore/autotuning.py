"""Kernels that tune themselves, once for each key."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from gpucore import _capi, _native
from gpucore import _capi_autotune as capi
from gpucore._compiler import Architectures, Backend, Compiler, Path, architecture_list, compile_options
from gpucore._context import Context, context
from gpucore._errors import ArgumentError
from gpucore._ffi import strings
from gpucore._module import UNTIL_CTRL_C, Kernel, Program
from gpucore._native import Handle
from gpucore._summary import counted
from gpucore._warnings import compile_and_warn, warn_of_program
from gpucore.tuning._job import Reference, Search, job_of, options_of, set_variables
from gpucore.tuning._values import Rule, Value, listed, values_in

# In the order of the C API's constants.
Origin: TypeAlias = Literal["measured", "stored", "shipped"]


@dataclass(frozen=True, kw_only=True)
class Winner:
    """The candidate that an autotuned kernel uses for one key."""

    key: str
    """For people: "n=4096, x: float32"."""
    values: dict[str, Value]
    milliseconds: float
    """Of one launch, when it was tuned."""
    trials: int
    """The candidates that it was chosen from."""
    checked: bool
    """Whether its output was compared in a way that could have failed."""
    warning: str
    """Of candidates that were wrong, or of a check that showed nothing. Or ""."""
    origin: Origin
    """Whether this kernel measured it, found it on disk, or was shipped with it."""


class Autotuned(_native.AutotunedBase):
    """A kernel that is called with its arguments alone, from gpucore.autotune or Autotuned.load.

    A call runs where that of a Kernel would. The first with each key tunes, and leaves the arguments as one
    launch would. Any number of threads may call it at once.
    """

    _release = capi.autotuned_release

    def __init__(self, identifier: Handle, remake: Callable[[], Autotuned]) -> None:
        """`remake` can be pickled. Copies share it, and so it also tells which kernels are one."""
        self._model = Kernel(capi.autotuned_get_kernel.get(identifier))
        self._remake = remake
        super().__init__(identifier, self._model)

    @staticmethod
    def load(saved: Program | bytes | Path, ctx: Context | None = None) -> Autotuned:
        """Opens what `save` or `compile_program` made. The result needs no compiler, and never tunes.

        An unknown key takes the nearest winner that meets the constraints.
        """
        if isinstance(saved, str | os.PathLike):
            with open(saved, "rb") as file:
                saved = file.read()
        if not isinstance(saved, Program | bytes | bytearray | memoryview):
            raise ArgumentError(f"expected a Program, bytes or a path, not {type(saved).__name__}")
        image = saved.serialize() if isinstance(saved, Program) else bytes(saved)
        with Program(_capi.program_load.get(image, len(image))) as program:
            identifier = capi.autotuned_load.get(ctx or context(), program, UNTIL_CTRL_C)
        return Autotuned(identifier, functools.partial(Autotuned.load, image))

    @property
    def name(self) -> str:
        """The kernel's, as it was given."""
        return str(capi.autotuned_get_info.get(self).kernel.decode(errors="replace"))

    @property
    def signature(self) -> str:
        """That of one candidate, as C would write it."""
        return self._model.signature

    @property
    def winners(self) -> list[Winner]:
        """Those so far, in the order in which they were first needed."""
        info = capi.autotuned_get_info.get(self)
        return [
            _winner_of(capi.autotuned_get_winner.get(self, index), info) for index in range(info.winner_count)
        ]

    def compile_program(
        self, architecture: Architectures | None = None, *, built_ins: bool = False
    ) -> Program:
        """The winners so far and the rules, in one program: by default, for the device's architecture."""
        options = compile_options()
        options.carries_built_ins = bool(built_ins)
        names = None if architecture is None else architecture_list(architecture)
        return compile_and_warn(Program, capi.autotuned_compile, self, names, options)

    def save(self, path: Path, architecture: Architectures | None = None, *, built_ins: bool = False) -> None:
        """Writes what compile_program gives to a file, for Autotuned.load."""
        with self.compile_program(architecture, built_ins=built_ins) as program:
            program.save(path)

    def close(self) -> None:
        """Lets go of it now, without waiting. Launches already queued still run."""
        super().close()
        self._model.close()

    def _summary(self) -> str:
        winners = capi.autotuned_get_info.get(self).winner_count
        return f"{self.name}: {counted(winners, 'winner', 'winners')}"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, ()

    def __deepcopy__(self, memo: object = None) -> Autotuned:
        return Autotuned(capi.autotuned_retain.get(self), self._remake)

    __copy__ = __deepcopy__

    @property
    def _contents(self) -> bytes:
        return b"autotuned" + self._model._contents

    @property
    def _identity(self) -> object:
        return self._remake


def _winner_of(raw: capi.WinnerInfo, info: capi.AutotunedInfo) -> Winner:
    return Winner(
        key=raw.key.decode(errors="replace"),
        values=values_in(raw, info),
        milliseconds=raw.milliseconds,
        trials=raw.trial_count,
        checked=bool(raw.is_checked),
        warning=raw.warning.decode(errors="replace"),
        origin=get_args(Origin)[raw.origin],
    )


def autotune(
    source: str | bytes | os.PathLike[str] | Sequence[Path],
    kernel: str,
    *,
    grid: Rule,
    block: Rule,
    key: str | Iterable[str] | None = None,
    buckets: bool | str | Iterable[str] = False,
    shared_bytes: Rule | None = None,
    cluster: Rule | None = None,
    cooperative: bool = False,
    macros: Mapping[str, Value | Iterable[Value]] | None = None,
    parameters: Mapping[str, Value | Iterable[Value]] | None = None,
    constraints: str | Iterable[str] = (),
    variables: Mapping[str, Any] | None = None,
    reference: Reference | None = None,
    scratch: int | str | Iterable[int | str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    search: Search = "exhaustive",
    seed: int = 0,
    max_trials: int = 0,
    max_seconds: float = 0,
    restart: bool = False,
    cold_l2: bool = False,
    fresh_inputs: bool = False,
    target_spread: float = 0.005,
    timing_seconds: float = 0.05,
    launch_timeout: float = 30,
    options: Iterable[str] | None = None,
    include_dirs: Iterable[Path] | None = None,
    headers: Mapping[str, str | bytes] | None = None,
    compiler: Compiler | None = None,
    backend: Backend | None = None,
    compile_threads: int = 0,
    ctx: Context | None = None,
) -> Autotuned:
    """A kernel that finds its own best candidate for each key, at the first call with that key.

    This compiles one candidate, and measures nothing. Winners are kept in the compiler's disk cache. The
    keywords that are not listed here are as for `tune`, and the budget is for each key.

    Args:
        grid, block, shared_bytes, cluster, constraints: Expressions, which may also name the kernel's
            arguments: `n`, `x.size`, `x.ndim`, `x.shape[0]`, `x.dtype`. They are evaluated at each call.
        key: Expressions over the arguments, or names of arrays for their shapes. By default, the shapes of
            all arrays. The device, the stream's SM count and the arrays' dtypes are always part of it.
        buckets: More of the key, or entries of it, whose numbers are rounded up to a power of two. True
            stands for the whole key.
        reference: A kernel that is known to be right. With none, the winner is one of a majority of the
            candidates that agree.
        scratch: The names or indices of arguments that are not compared, or that are raw addresses to which
            any number of launches may write.
        restart: Ignore the winners on disk.
    """
    given = {name: value for name, value in locals().items() if name not in ("compiler", "ctx")}
    rules = {"grid": grid, "block": block, "cluster": cluster, "shared_bytes": shared_bytes}
    constraints, scratch = listed(constraints), listed(scratch)
    if any(map(callable, [*rules.values(), *constraints, reference])):
        raise ArgumentError(
            "an autotuned kernel stores its rules and applies them at each call, so they must be "
            'expressions, such as grid="ceil_div(n, TILE)", and its reference must be a gpucore.Reference'
        )
    ctx = ctx or context()
    compiling = compile_options(
        options=options, include_dirs=include_dirs, headers=headers, compiler=compiler, backend=backend
    )
    job, _ = job_of(
        source,
        kernel,
        compiling,
        rules=rules,
        cooperative=cooperative,
        macros=macros or {},
        parameters=parameters or {},
        constraints=constraints,
        reference=reference,
        scratch=[each for each in scratch if not isinstance(each, str)],
        rtol=rtol,
        atol=atol,
    )
    settings = options_of(
        search=search,
        cold_l2=cold_l2,
        fresh_inputs=fresh_inputs,
        restart=restart,
        seed=seed,
        max_trials=max_trials,
        max_seconds=max_seconds,
        target_spread=target_spread,
        timing_seconds=timing_seconds,
        launch_timeout_seconds=launch_timeout,
        compile_threads=compile_threads,
    )
    parts, names = _key_parts(key, buckets), strings([each for each in scratch if isinstance(each, str)])
    whole = capi.AutotuneJob(
        job=job, options=settings, key=parts, key_count=len(parts), scratch=names, scratch_count=len(names)
    )
    with ctx.stream() as lender:
        contents = set_variables(job, lender, variables or {})
        identifier = capi.autotuned_create.get(ctx, whole, UNTIL_CTRL_C)
    del contents
    tuned = Autotuned(identifier, functools.partial(autotune, **given))
    with tuned._model._module.program as program:
        warn_of_program(program)
    return tuned


def _key_parts(
    key: str | Iterable[str] | None, buckets: bool | str | Iterable[str]
) -> ctypes.Array[capi.KeyPart]:
    rounded = [] if isinstance(buckets, bool) else listed(buckets)
    rules = listed(key) if key is not None else [] if rounded else ["*"]
    if not all(isinstance(rule, str) for rule in rules + rounded):
        raise ArgumentError(
            f'a key is made of names and expressions, such as ["n", "x.shape"], not {rules + rounded}'
        )
    parts = [
        capi.KeyPart(rule=rule, flags=capi.KEY_IN_BUCKETS if buckets is True or rule in rounded else 0)
        for rule in dict.fromkeys(rules + rounded)
    ]
    return (capi.KeyPart * len(parts))(*parts)
