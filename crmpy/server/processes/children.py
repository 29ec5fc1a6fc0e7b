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
RESTART_SECONDS = 0.5
HELPERS_LAST_SECONDS = 1


class Crew:
    """`lifeline` is a pipe that closes when the crew is to stop, or this process is killed."""

    def __init__(self, sockets: list[socket.socket]) -> None:
        """Each child closes those of `sockets` that are not its own."""
        self.lifeline, self._held_end = os.pipe()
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
            self._helpers |= {pid} if helper else set()
            return
        code = os.EX_SOFTWARE
        try:
            os.close(self._held_end)
            for unused in set(self._sockets) - set(own):
                unused.close()
            job()
            code = os.EX_OK
        except Exception as error:
            log(f"worker failed: {fault(error)}")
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

    def replace_the_dead(self) -> None:
        restarts = []
        for pid in list(self._restarts):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
                kind = "helper" if pid in self._helpers else "worker"
                log(f"{kind} {pid} ended ({cause}); starting another")
                self._helpers.discard(pid)
                restarts.append(self._restarts.pop(pid))
        if restarts:
            time.sleep(RESTART_SECONDS)
        for restart in restarts:
            restart()

    def stop(self) -> None:
        os.close(self._held_end)
        for pid in self._restarts.keys() - self._helpers:
            os.waitpid(pid, 0)
        for unused in self._sockets:
            unused.close()  # Helpers end when their queues do.
        deadline = time.monotonic() + HELPERS_LAST_SECONDS
        for pid in self._helpers:
            while not os.waitpid(pid, os.WNOHANG)[0]:
                if time.monotonic() > deadline:
                    # Nobody waits for its job now, and a database survives a kill at any moment.
                    os.kill(pid, signal.SIGKILL)
                time.sleep(0.005)
