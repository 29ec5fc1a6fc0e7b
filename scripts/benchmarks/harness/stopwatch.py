"""Timing commands and calls. A figure is the best of its rounds, since noise only adds time."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from crmpy.errors import CrmpyError


class Timing(NamedTuple):
    """Wall-clock seconds, and the peak resident megabytes of the largest process if known."""

    seconds: float
    megabytes: float | None = None

    def per(self, count: int) -> "Timing":
        return Timing(self.seconds / count, self.megabytes)


@dataclass
class Command:
    """`prepare` runs before each round, off the clock. Output is thrown away unless captured."""

    arguments: Sequence[object]
    stdin: Path | None = None
    cwd: Path | None = None
    exit_codes: Sequence[int] = (0,)
    prepare: Callable[[], object] | None = None

    def output(self) -> bytes:
        """Run it once, for what it prints."""
        with tempfile.TemporaryFile() as printed:
            self.seconds(stdout=printed.fileno())
            printed.seek(0)
            return printed.read()

    def seconds(self, wrapper: Sequence[str] = (), stdout: int = subprocess.DEVNULL) -> float:
        if self.prepare:
            self.prepare()
        arguments = [*wrapper, *map(str, self.arguments)]
        with open(self.stdin or os.devnull, "rb") as stdin:
            start = time.perf_counter()
            done = subprocess.run(
                arguments, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd=self.cwd
            )
            elapsed = time.perf_counter() - start
        if done.returncode not in self.exit_codes:
            complaint = done.stderr.decode(errors="replace").strip()[-500:]
            raise CrmpyError(f"{self.arguments[0]} exited with {done.returncode}: {complaint}")
        return elapsed

    def with_memory(self) -> Timing:
        """Through GNU time, because a child of ours would start from our own peak."""
        if sys.platform != "linux" or not (gnu_time := shutil.which("time")):
            return Timing(self.seconds())
        with tempfile.NamedTemporaryFile("r") as report:
            seconds = self.seconds([gnu_time, "--quiet", "--format=%M", f"--output={report.name}"])
            return Timing(seconds, int(report.read()) / 1024)


@contextmanager
def pinned(cores: int | None) -> Iterator[None]:
    """Keep this process, and all that it starts meanwhile, on so many cores. None is all."""
    if cores is None or not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def race(
    commands: Mapping[str, Command | None], rounds: int = 3, cores: int | None = 1, count: int = 1
) -> dict[str, Timing]:
    """Time commands in turns, so that all meet the same noise, and divide by `count`.

    None stands for a peer that is not installed, and is left out of the result.
    """
    runners = {name: command for name, command in commands.items() if command}
    with pinned(cores):
        best = {name: command.with_memory() for name, command in runners.items()}
        for _ in range(rounds - 1):
            for name, command in runners.items():
                best[name] = Timing(
                    min(best[name].seconds, command.seconds()), best[name].megabytes
                )
    return {name: timing.per(count) for name, timing in best.items()}


def time_call(
    call: Callable[[], object], rounds: int = 3, cores: int | None = 1, count: int = 1
) -> Timing:
    times = []
    with pinned(cores):
        for _ in range(rounds):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return Timing(min(times)).per(count)
