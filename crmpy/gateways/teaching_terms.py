"""What `crmpy train` or `crmpy forget` is asked, and what came of it, here or in a server.

Plain classes, since a client that hands its message over would feel the import of `dataclasses`.
"""

from crmpy.errors import printable

_MOST_NAMED = 5


class TeachingRequest:
    """`spam` is None to forget."""

    def __init__(
        self, spam: bool | None, user: str | None, attached: bool, everywhere: bool = False
    ) -> None:
        self.spam = spam
        self.user = user
        self.attached = attached
        self.everywhere = everywhere


class TeachingReply:
    def __init__(
        self,
        place: str,
        outcomes: dict[str, int],
        totals: tuple[int, int, str] | None,
        holders: list[str | None],
        remains: list[str],
    ) -> None:
        self.place = place
        self.outcomes = outcomes
        # As `Filter.totals` gives them.
        self.totals = totals
        # After forgetting: whose training still has the mail, and sentences about other copies.
        self.holders = holders
        self.remains = remains

    def text(self, left_out: int = 0, skipped: int = 0) -> str:
        """What the command prints."""
        if not self.outcomes:
            return ""
        counts = {**self.outcomes, "left out": left_out, "skipped": skipped}
        said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        lines = [f"{printable(self.place)}: {said}."]
        if self.totals:
            spam, ham, too_young = self.totals
            lines.append(f"Totals: {spam:,} spam, {ham:,} ham.")
            if too_young:
                lines.append(f"Every verdict is unsure for now, from {too_young}.")
        if names := [printable(user or "the shared database") for user in self.holders]:
            more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
            lines.append(f"Still held by: {', '.join(names[:_MOST_NAMED])}{more}.")
            lines.append("crmpy forget --everywhere erases it there too.")
        return "".join(f"{line}\n" for line in [*lines, *self.remains])
