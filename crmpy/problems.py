"""Something that keeps the filter from working, as `status`, `check` and the pages report it."""

from typing import NamedTuple


class Problem(NamedTuple):
    text: str
    next_step: str = ""
