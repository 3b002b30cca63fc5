"""A search, and its trials so far."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

from gpucore import _capi, _native
from gpucore import _capi_tune as capi
from gpucore._compiler import Architectures, Path, architecture_list, compile_options
from gpucore._context import Context, context
from gpucore._errors import ArgumentError
from gpucore._module import Kernel, Module, Program
from gpucore._native import Handle, LaunchConfig
from gpucore._partition import Partition
from gpucore._progress import ProgressBar
from gpucore._stream import Stream
from gpucore._summary import counted
from gpucore._wait import wait_options
from gpucore._warnings import compile_and_warn, warn_of_program, warn_of_tuning
from gpucore.tuning._functions import put_aside, raising_from_callbacks
from gpucore.tuning._operands import Operands
from gpucore.tuning._tuned import Refitting, Tuned
from gpucore.tuning._values import Value, values_in

# Each lists its names in the order of the C API's constants.
Aim: TypeAlias = Literal["time", "energy", "energy_within", "sms_within"]
Status: TypeAlias = Literal[
    "measured", "compile_failed", "launch_failed", "wrong", "faulted", "hung", "crashed"
]

Progress: TypeAlias = Callable[["Tuning", int, int], object]
"""Called after each trial with the tuning, the trials done, and those planned: 0 if only time bounds them."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One candidate and its figures, which are None where they were not measured.

    A spread is half the width of a figure's 95% confidence interval, as a share of the figure.
    """

    index: int
    values: dict[str, Value]
    sm_count: int
    status: Status
    message: str
    """What went wrong, or ""."""
    samples: int
    milliseconds: float | None
    """Of one launch: the median."""
    time_spread: float | None
    joules: float | None
    """Of one launch, under steady load."""
    energy_spread: float | None
    watts: float | None
    rank: int | None
    """By the aim: 0 for the winner."""
    tied: bool
    """The winner, or within the noise of it. Ties go to fewer SMs."""
    on_front: bool
    """No other trial is at least as good in time and energy, and better in one."""

    @property
    def label(self) -> str:
        """Such as "TILE=16, sms=48"."""
        return ", ".join(f"{name}={value}" for name, value in {**self.values, "sms": self.sm_count}.items())


class Tuning(Handle):
    """A search and its results so far, from gpucore.tune or Tuning.load."""

    _release = capi.tuning_release
    _context: Context | None = None
    _callbacks: Mapping[str, Any] = {}  # The library calls them for as long as it has the tuning.
    _varying_operands: Operands | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a results file, with no device. The tuning can be read and applied, but not run."""
        return cls(capi.tuning_load.get(path))

    def run(self, progress: Progress | bool | None = None, *, timeout: float | None = None) -> None:
        """Measures until the space or the budget is spent. However it ends, the trials so far can be read.

        `progress=True` draws a bar. It issues `warnings` as a TuningWarning.
        """
        bar = ProgressBar(is_wanted=True) if progress is True else None

        def report(_: int, done: int, planned: int) -> int:
            try:
                if bar:
                    bar.show(done, planned)
                elif callable(progress):
                    progress(self, done, planned)
            except BaseException as failure:
                put_aside(failure)
                return 1
            return 0

        if progress and not bar and not callable(progress):
            raise ArgumentError(f"progress takes a function or True, not {progress!r}")
        try:
            with raising_from_callbacks():
                capi.tuning_run(
                    self, capi.TuneCallback(report) if progress else None, None, wait_options(timeout)
                )
        except BaseException:
            if self._varying_operands:
                self._varying_operands.forget()
            raise
        finally:
            if bar:
                bar.finish()
        if text := capi.tuning_get_warnings.get(self):
            warn_of_tuning(text)

    def apply(self, trial: Trial | None = None, ctx: Context | None = None) -> Tuned:
        """Makes the winner, or another measured trial, ready to launch.

        It is refused if the source has changed since, or the device is of another model.
        """
        ctx = ctx or self._context or context()
        index = capi.BEST_TRIAL if trial is None else trial.index
        tuned, config = capi.Tuned(), _capi.LaunchConfig()
        alone = Tuning(capi.tuning_extract.get(self, index))
        try:
            capi.tuning_apply_cancellable(alone, ctx, 0, wait_options(None), tuned, config)
            partition, rest = (
                Partition(raw, ctx.device, context) if raw else None for raw in (tuned.partition, tuned.rest)
            )
            ready = Tuned(
                Module(tuned.module),
                Kernel(tuned.kernel),
                LaunchConfig._from_bytes(bytes(config)),
                Stream(tuned.stream, context),
                partition,
                rest,
            )
        except BaseException:  # After Ctrl-C, some may have no owner yet.
            _native.release_ids([tuned.module, tuned.kernel, tuned.stream, tuned.partition, tuned.rest])
            raise
        object.__setattr__(ready, "_refitting", Refitting(alone, self._callbacks.get("configure")))
        warn_of_program(ready.module.program)
        return ready

    def compile_program(
        self, architecture: Architectures, trial: Trial | None = None, *, built_ins: bool = False
    ) -> tuple[Program, LaunchConfig]:
        """Compiles the winner, or another measured trial, ahead of time, and gives its launch too."""
        index = capi.BEST_TRIAL if trial is None else trial.index
        options, config = compile_options(), _capi.LaunchConfig()
        options.carries_built_ins = bool(built_ins)
        program = compile_and_warn(
            Program, capi.tuning_compile, self, index, architecture_list(architecture), options, config
        )
        return program, LaunchConfig._from_bytes(bytes(config))

    def close(self) -> None:
        """Lets go of the tuning and its copies of the inputs."""
        super().close()
        if self._varying_operands:
            self._varying_operands.forget()

    def _summary(self) -> str:
        best = self.best
        winner = f"the best is {best.label}, at {best.milliseconds:.4g} ms" if best else "no winner"
        return f"of {self.kernel}: {counted(self._info.trial_count, 'trial', 'trials')}, {winner}"

    def save(self, path: Path) -> None:
        """Writes the results so far, for Tuning.load or to be resumed."""
        capi.tuning_save(self, path, capi.RESULTS_GPUCORE)

    def export_kernel_tuner(self, path: Path) -> None:
        """Writes the results so far as a cache file of the Kernel Tuner package."""
        capi.tuning_save(self, path, capi.RESULTS_KERNEL_TUNER)

    def trial(self, index: int) -> Trial:
        """One trial, by the order in which they were tried."""
        info, raw = self._info, capi.tuning_get_trial.get(self, index)
        is_measured = raw.status == capi.TRIAL_MEASURED
        return Trial(
            index=index,
            values=values_in(raw, info),
            sm_count=raw.sm_count,
            status=get_args(Status)[raw.status],
            message=_text(raw.message),
            samples=raw.samples,
            milliseconds=raw.milliseconds if is_measured else None,
            time_spread=raw.time_spread if is_measured else None,
            joules=raw.joules or None,
            energy_spread=raw.energy_spread if raw.joules else None,
            watts=raw.watts or None,
            rank=raw.rank if raw.rank >= 0 else None,
            tied=bool(raw.is_tied),
            on_front=bool(raw.is_on_front),
        )

    @property
    def trials(self) -> list[Trial]:
        """All of them, in the order in which they were tried."""
        return [self.trial(index) for index in range(self._info.trial_count)]

    @property
    def ranking(self) -> list[Trial]:
        """The measured trials, best first."""
        return sorted(
            (trial for trial in self.trials if trial.rank is not None), key=lambda trial: trial.rank or 0
        )

    @property
    def best(self) -> Trial | None:
        """The winner. None if no candidate has worked."""
        index = self._info.best
        return self.trial(index) if index >= 0 else None

    @property
    def front(self) -> list[Trial]:
        """The Pareto front of time and energy, fastest first. Empty if energy was not measured."""
        return sorted(
            (trial for trial in self.trials if trial.on_front), key=lambda trial: trial.milliseconds or 0
        )

    @property
    def kernel(self) -> str:
        """Its name, as the job gave it."""
        return _text(self._info.kernel)

    @property
    def device_name(self) -> str:
        """Of the device that was measured."""
        return _text(self._info.device_name)

    @property
    def device_sm_count(self) -> int:
        """Of the whole of that device."""
        return int(self._info.device_sm_count)

    @property
    def aim(self) -> Aim:
        """What the trials are ranked by."""
        aims: tuple[Aim, ...] = get_args(Aim)
        return aims[int(self._info.aim)]

    @property
    def slowdown(self) -> float:
        """What the aim allows."""
        return float(self._info.slowdown)

    @property
    def checked(self) -> bool:
        """Whether outputs were compared with a reference, in a way that an idle kernel would fail."""
        return bool(self._info.is_checked)

    @property
    def warnings(self) -> str:
        """Says if no candidate has worked, the check cannot fail, or the search ran out of candidates."""
        return _text(capi.tuning_get_warnings.get(self))

    @property
    def seconds(self) -> float:
        """Spent tuning, in all runs."""
        return float(self._info.seconds)

    @property
    def _info(self) -> Any:
        return capi.tuning_get_info.get(self)


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")
