"""Guarding work with state, such as a training run: start again without the item that broke it."""

from collections.abc import Callable, Container

from crmpy.errors import CrmpyError
from crmpy.guard.isolation import Failure, Result, Watch, run_watched


def run_restarting(
    work: Callable[[Watch, Container[int]], Result], on_failure: Callable[[int, str], None]
) -> Result:
    """`work` gets the items that earlier tries died of. It must change nothing before its end.

    `on_failure` gets each such item and the reason, before the next try.
    """
    failed: set[int] = set()
    while isinstance(result := run_watched(lambda watch: work(watch, failed)), Failure):
        if result.item is None or result.item in failed:
            raise CrmpyError(f"the run did not finish: {result.reason}")
        failed.add(result.item)
        on_failure(result.item, result.reason)
    return result
