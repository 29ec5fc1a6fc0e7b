import click

from crmpy.cli.options import db_option, paths_argument, user_option
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.cli.teaching import attached_option, report
from crmpy.database.location import user_name
from crmpy.filter import Filter
from crmpy.gateways.teaching import forget, lessons_from
from crmpy.gateways.teaching_terms import TeachingRequest
from crmpy.mail.stores.mailboxes import read_stored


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

    Without --everywhere, that is in the shared database, or in one user's layer. It says where
    the mail is still kept: in others' training, in the history, or in the quarantine.

    \b
    Example:
      crmpy forget --everywhere private.eml
    """
    if user is not None:
        user_name(user)  # An empty name must not mean the shared database.
    if everywhere and user:
        raise click.UsageError("--everywhere includes every user: leave out --user")
    skips = Skips()
    # Deleted mail is read too: it is not learned, but it may have been.
    request = TeachingRequest(None, user, attached, everywhere)
    lessons = lessons_from(read_stored(paths, skips), request, skips)
    with Filter.open(db, create=False) as shared:
        reply = forget(shared, track(lessons, "Forgetting"), request)
    report(reply, skips, paths)
