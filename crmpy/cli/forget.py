import click

from crmpy.cli.options import db_option, paths_argument, user_option
from crmpy.cli.reading import Skips
from crmpy.cli.teaching import attached_option, lessons_from, submit_and_report
from crmpy.filter import Filter


@click.command("forget")
@attached_option
@db_option
@user_option
@paths_argument
def command(attached: bool, db: str | None, user: str | None, paths: tuple[str, ...]) -> None:
    """Undo the training of mail, and erase the stored copy.

    \b
    Example:
      crmpy forget private.eml
    """
    skips = Skips()
    with Filter.open(db, user) as spam_filter:
        spam_filter.totals()  # A missing database is an error, not "never trained".
        submit_and_report(spam_filter, lessons_from(paths, None, attached, skips), skips, paths)
