"""Watching several accounts, each in a process of its own, so that one's trouble is not another's.

Threads would not do: judging and training fork, which is unsafe while another thread uses SQLite.
"""

import gc
import os
import signal
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, cast

from crmpy.errors import CrmpyError, describe
from crmpy.filter import Filter
from crmpy.watch.activity import Say
from crmpy.watch.options import AccountOptions
from crmpy.watch.watcher import open_watcher

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


def watch_accounts(
    shared: Filter, accounts: Sequence[AccountOptions], once: bool, say: Say, warn: Say
) -> None:
    """Return when none is left. Each failure is told as it comes, but the last is raised."""
    if len(accounts) == 1:
        _watch(shared, accounts[0], once, say, warn)
        return
    failure, left = None, len(accounts)
    with closing(_endings(shared, accounts, once, say, warn)) as endings:
        for error in endings:
            left -= 1
            if error and once and failure:
                warn(describe(failure))
            elif error and not once and left:
                warn(f"{describe(error)}; going on with the other accounts")
            failure = error or failure
    if failure:
        raise failure


def _endings(
    shared: Filter, accounts: Sequence[AccountOptions], once: bool, say: Say, warn: Say
) -> Generator[Exception | None, None, None]:
    """Start them all, and give each one's error, or None, as it ends."""
    # One account needs none of these, and they would slow down its `watch --once`.
    import multiprocessing
    from multiprocessing.connection import wait
    from threading import Thread

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(os.EX_OK)

    def run(options: AccountOptions, ending: "Connection") -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        Thread(target=end_with_parent, daemon=True).start()
        try:
            with shared:
                _watch(shared, options, once, prefixed(options, say), prefixed(options, warn))
        except (CrmpyError, OSError) as error:
            ending.send(error)
        else:
            ending.send(None)

    context, running = multiprocessing.get_context("fork"), {}
    shared.close()  # So that no open ledger crosses a fork.
    gc.freeze()  # The processes then go on sharing the memory of all that is loaded.
    try:
        for options in accounts:
            ours, theirs = context.Pipe(duplex=False)
            (process := context.Process(target=run, args=(options, theirs))).start()
            running[ours] = options, process
            theirs.close()
        while running:
            ready = cast("Connection", wait([*running])[0])
            options, process = running.pop(ready)
            try:
                yield ready.recv()
            except EOFError:
                yield CrmpyError(f"{options.name}: its process ended unexpectedly")
            process.join()
    finally:
        # A scan may be cut off at any moment.
        for _, process in running.values():
            process.kill()


def _watch(shared: Filter, options: AccountOptions, once: bool, say: Say, warn: Say) -> None:
    spam_filter = shared.for_user(options.user) if options.user else shared
    with open_watcher(spam_filter, options, once, say, warn) as watcher:
        if once:
            watcher.scan()
        else:
            watcher.follow()


def prefixed(options: AccountOptions, say: Say) -> Say:
    """`say`, with the account's name before each line."""
    return lambda text: say(f"{options.name}: {text.removeprefix(f'{options.name}: ')}")
