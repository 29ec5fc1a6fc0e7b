"""Telling the user what was left out of the mail that they named."""

import sys
from collections import Counter

from crmpy.errors import InputError, printable
from crmpy.mail.stores.skips import LeftOut, Unusable
from crmpy.wording import counted

SKIPS_SHOWN = 10


class Skips:
    """An `on_skip` for the mailbox readers. Everything that could not be used is named."""

    def __init__(self) -> None:
        self.count = 0
        self.left_out: Counter[str] = Counter()
        self._failures = 0
        self._exit_code = 0

    def __call__(self, source: str, why: str) -> None:
        if isinstance(why, LeftOut):
            self.left_out[why] += 1
            return
        self.count += 1
        if isinstance(why, Unusable):
            self._failures += 1
            self._exit_code = min(self._exit_code or why.exit_code, why.exit_code)
        elif self.count - self._failures > SKIPS_SHOWN:
            return
        name = "standard input" if source == "-" else printable(source)
        print(f"skipped {name}: {printable(why)}", file=sys.stderr)

    def finish(self, messages: int, paths: tuple[str, ...]) -> None:
        """Call it last: it raises if any mail could not be used, or if there was no mail."""
        if (unnamed := self.count - self._failures - SKIPS_SHOWN) > 0:
            print(f"skipped {unnamed:,} more", file=sys.stderr)
        for why, count in self.left_out.items():
            print(f"left out {counted(count)} {why}", file=sys.stderr)
        if self._failures:
            items = "files or messages" if self._failures > 1 else "file or message"
            rest = "; the rest is done" * bool(messages)
            error = InputError(f"{self._failures:,} {items} had to be skipped{rest}")
            error.exit_code = self._exit_code
            raise error
        if not messages:
            where = ", ".join(paths[:3]) if paths and paths != ("-",) else "standard input"
            raise InputError(f"no {'other ' * bool(self.left_out)}mail in {where}")
