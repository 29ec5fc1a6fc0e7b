from collections.abc import Iterator

import click

from crmpy.cli.options import db_option, paths_argument, user_option
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.cli.teaching import attached_option, lessons_from, submit_and_report
from crmpy.database.lesson import Lesson
from crmpy.database.write.teaching import identities
from crmpy.errors import printable
from crmpy.filter import Filter

_MOST_NAMED = 5


@click.command("forget")
@click.option("--everywhere", is_flag=True, help="In the shared database and every user's layer.")
@attached_option
@db_option
@user_option
@paths_argument
def command(
    everywhere: bool, attached: bool, db: str | None, user: str | None, paths: tuple[str, ...]
) -> None:
    """Undo the training of mail, and erase the stored copy.

    Without --everywhere, that is in the shared database, or in one user's layer. It says if
    others hold the mail too.

    \b
    Example:
      crmpy forget --everywhere private.eml
    """
    if everywhere and user:
        raise click.UsageError("--everywhere includes every user: leave out --user")
    skips = Skips()
    seen: list[bytes] = []

    def lessons() -> Iterator[Lesson]:
        for lesson in lessons_from(paths, None, attached, skips):
            seen.extend(identities(lesson))
            yield lesson

    with Filter.open(db, user) as spam_filter:
        spam_filter.totals()  # A missing database is an error, not "never trained".
        if everywhere:
            outcomes = spam_filter.forget_everywhere(track(lessons(), "Forgetting"))
            if counts := ", ".join(f"{count:,} {what}" for what, count in outcomes.items()):
                click.echo(f"{printable(spam_filter.directory)}, with every layer: {counts}.")
            skips.finish(outcomes.total(), paths)
            return
        try:
            submit_and_report(spam_filter, lessons(), skips, paths)
        finally:  # An unreadable file ends that with an error, once all the rest is done.
            _name_other_holders(spam_filter, seen)


def _name_other_holders(spam_filter: Filter, wanted: list[bytes]) -> None:
    holders = spam_filter.holders(wanted) if wanted else {}
    holders.pop(spam_filter.user, None)
    if names := [printable(user or "the shared database") for user in holders]:
        more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        click.echo(f"Still held by: {', '.join(names[:_MOST_NAMED])}{more}.")
        click.echo("crmpy forget --everywhere erases it there too.")
