"""Watching several accounts in one process, so that one's trouble is not another's."""

from collections.abc import Sequence
from queue import SimpleQueue
from threading import Thread

from crmpy.errors import CrmpyError, describe
from crmpy.filter import Filter
from crmpy.watch.activity import Say
from crmpy.watch.options import Options
from crmpy.watch.watcher import open_watcher


def watch_accounts(
    shared: Filter, accounts: Sequence[Options], once: bool, say: Say, warn: Say
) -> None:
    """Return when none is left. Each failure is told as it comes, but the last is raised."""
    if len(accounts) == 1:
        _watch(shared, accounts[0], once, say, warn)
        return
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(options: Options) -> None:
        try:
            _watch(shared, options, once, prefixed(options, say), prefixed(options, warn))
        except BaseException as error:
            endings.put(error)
        else:
            endings.put(None)

    for options in accounts:
        # A scan may be cut off at any moment, so a signal need not wait for these.
        Thread(target=run, args=(options,), daemon=True).start()
    failure = None
    for left in reversed(range(len(accounts))):
        if not (error := endings.get()):
            continue
        if not isinstance(error, CrmpyError | OSError):
            raise error
        if once and failure:
            warn(describe(failure))
        elif not once and left:
            warn(f"{describe(error)}; going on with the other accounts")
        failure = error
    if failure:
        raise failure


def _watch(shared: Filter, options: Options, once: bool, say: Say, warn: Say) -> None:
    spam_filter = shared.for_user(options.user) if options.user else shared
    with open_watcher(spam_filter, options, once, say, warn) as watcher:
        if once:
            watcher.scan()
        else:
            watcher.follow()


def prefixed(options: Options, say: Say) -> Say:
    return lambda text: say(f"{options.account}: {text.removeprefix(f'{options.name}: ')}")
