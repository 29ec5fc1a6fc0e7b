import click

from crmpy.cli.options import attached_option, db_option, paths_argument, user_option
from crmpy.cli.teaching import teach
from crmpy.database.location import user_name
from crmpy.gateways.teaching_terms import TeachingRequest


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
    teach(TeachingRequest(None, user, attached, everywhere), db, paths)
