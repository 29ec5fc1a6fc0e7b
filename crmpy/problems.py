"""Something that keeps the filter from working, as `status`, `check` and the pages report it."""

from typing import NamedTuple


class Problem(NamedTuple):
    """`stops_mail` is true if mail is now being deferred, or passes without a verdict."""

    text: str
    next_step: str = ""
    stops_mail: bool = False
