"""Child processes, which are replaced when they die."""

import gc
import os
import signal
import socket
import time
from collections.abc import Callable, Iterable
from functools import partial
from select import select
from threading import Thread

from crmpy.server.log import fault, log

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# The first process blocks these, and waits for them.
AWAITED_SIGNALS = (*STOP_SIGNALS, signal.SIGCHLD)
# A pause before a worker is replaced, in case it dies at every start.
RESTART_SECONDS = 0.5
HELPERS_LAST_SECONDS = 1


class ChildProcesses:
    """`lifeline` is a pipe that closes when the children are to stop, or this process is killed."""

    def __init__(self, sockets: list[socket.socket]) -> None:
        """Each child closes those of `sockets` that are not its own."""
        self.lifeline, held_end = os.pipe()
        self._held_end = open(held_end, "wb", buffering=0)  # noqa: SIM115
        self._sockets = sockets
        self._restarts: dict[int, Callable[[], None]] = {}
        self._helpers: set[int] = set()

    def start(
        self, job: Callable[[], None], own: Iterable[socket.socket] = (), helper: bool = False
    ) -> None:
        """The job starts with the stop signals blocked. A `helper` lasts until the rest end."""
        # Otherwise the collector would touch, and so copy, every page that the children share.
        gc.freeze()
        if pid := os.fork():
            self._restarts[pid] = partial(self.start, job, own, helper)
            if helper:
                self._helpers.add(pid)
            return
        code = os.EX_SOFTWARE
        try:
            self._held_end.close()
            for unused in set(self._sockets) - set(own):
                unused.close()
            job()
            code = os.EX_OK
        except Exception as error:
            log(f"{'helper' if helper else 'worker'} failed: {fault(error)}")
        finally:
            os._exit(code)

    def until_stopped(self, job: Callable[[], None], seconds: float) -> Callable[[], None]:
        """For a job that knows only SIGTERM: it gets that, and then `seconds` to end."""

        def signal_at_the_end() -> None:
            select([self.lifeline], [], [])
            signal.setitimer(signal.ITIMER_REAL, seconds)
            os.kill(os.getpid(), signal.SIGTERM)

        def run() -> None:
            Thread(target=signal_at_the_end, daemon=True).start()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            job()

        return run

    def keep_running(self) -> signal.Signals:
        """Until a signal says to stop, which is given."""
        while (received := signal.sigwait(AWAITED_SIGNALS)) == signal.SIGCHLD:
            self._replace_the_dead()
        return signal.Signals(received)

    def stop(self) -> None:
        self._held_end.close()
        # Mail in flight still needs helpers, and may still crash them.
        self._replace_the_dead()
        while self._restarts.keys() - self._helpers:
            signal.sigwait([signal.SIGCHLD])
            self._replace_the_dead()
        for unused in self._sockets:
            unused.close()  # Helpers end when their queues do.
        deadline = time.monotonic() + HELPERS_LAST_SECONDS
        for pid in self._helpers:
            while not os.waitpid(pid, os.WNOHANG)[0]:
                if time.monotonic() > deadline:
                    # Nobody waits for its job now, and a database survives a kill at any moment.
                    os.kill(pid, signal.SIGKILL)
                time.sleep(0.005)

    def _replace_the_dead(self) -> None:
        restarts, pause = [], False
        for pid in list(self._restarts):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if not ended:
                continue
            restart, is_helper = self._restarts.pop(pid), pid in self._helpers
            self._helpers.discard(pid)
            if is_helper or not self._held_end.closed:
                code = os.waitstatus_to_exitcode(status)
                kind = "helper" if is_helper else "worker"
                log(f"{kind} {pid} ended ({_why(code)}); starting another")
                restarts.append(restart)
                pause |= not is_helper or code == os.EX_SOFTWARE
        if pause:
            time.sleep(RESTART_SECONDS)
        for restart in restarts:
            restart()


def _why(code: int) -> str | None:
    if code == -signal.SIGALRM:
        return "it took too long"
    return signal.strsignal(-code) if code < 0 else f"exit code {code}"
