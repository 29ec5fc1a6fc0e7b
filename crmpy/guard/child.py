"""A forked process with a time limit: the guard's lowest level. It is on the one-message path.

The limit is SIGALRM's default action, which ends the child even inside compiled code. So the
parent has only to wait for an answer, or for the end of the pipe.
"""

from __future__ import annotations

import gc
import os
from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
else:
    import _signal as signal  # The same names, without importing `enum`.

# A message takes milliseconds. The rest is room for a slow disk or a busy machine.
LIMIT_SECONDS = 4
BYTES_PER_EXTRA_SECOND = 4 << 20
_SIZE_BYTES = 8

# If another thread forked meanwhile, its child would hold this one's pipes open.
_forking = allocate_lock()


def start_timer(size: int, share: float = 1) -> None:
    """End this process unless `stop_timer` comes within this share of the time for `size` bytes."""
    signal.setitimer(signal.ITIMER_REAL, share * LIMIT_SECONDS + size / BYTES_PER_EXTRA_SECOND)


def stop_timer() -> None:
    signal.setitimer(signal.ITIMER_REAL, 0)


def crash_reason(error: Exception) -> str:
    """Without the error's text, which may quote the mail."""
    return f"it crashed ({type(error).__name__})"


class Channel:
    """Whole byte strings, both ways, between two processes."""

    def __init__(self, reading: int, writing: int) -> None:
        self._source = open(reading, "rb")  # noqa: SIM115
        self._writing = writing

    def send(self, data: bytes) -> None:
        """If the other process has ended, the next `receive` says so."""
        rest = memoryview(len(data).to_bytes(_SIZE_BYTES) + data)
        try:
            while rest:
                rest = rest[os.write(self._writing, rest) :]
        except BrokenPipeError:
            pass

    def receive(self) -> bytes | None:
        """None once the other process has ended."""
        prefix = self._source.read(_SIZE_BYTES)
        data = self._source.read(size := int.from_bytes(prefix))
        return data if len(prefix) == _SIZE_BYTES and len(data) == size else None

    def close(self) -> None:
        self._source.close()
        os.close(self._writing)


class Child:
    """Runs `main` in a forked process. `end` must be called, whatever happens."""

    def __init__(self, main: Callable[[Channel], object]) -> None:
        global _forking
        with _forking:
            requests, answers = os.pipe(), os.pipe()
            self.channel = Channel(answers[0], requests[1])
            theirs = Channel(requests[0], answers[1])
            try:
                self._pid = os.fork()
                if not self._pid:
                    _forking = allocate_lock()
                    self._run(main, theirs)
            except OSError:
                self.channel.close()
                raise
            finally:
                theirs.close()

    def _run(self, main: Callable[[Channel], object], parent: Channel) -> None:
        try:
            self.channel.close()
            gc.freeze()  # The parent's garbage may hold files, which are not ours to flush.
            signal.set_wakeup_fd(-1)
            # These reach a whole process group. The parent decides what they mean.
            for number in signal.SIGINT, signal.SIGTERM, signal.SIGTSTP:
                signal.signal(number, signal.SIG_IGN)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
            main(parent)
        finally:
            os._exit(os.EX_SOFTWARE)

    def end(self) -> str:
        """Stop the child. If it had died without an answer, the result says why."""
        self.channel.close()
        try:
            os.kill(self._pid, signal.SIGKILL)
            code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        except (ProcessLookupError, ChildProcessError):  # The program ignores SIGCHLD.
            code = 0
        if code == -signal.SIGALRM:
            return "it took too long"
        return f"it crashed ({signal.strsignal(-code)})" if code < 0 else "it crashed"
