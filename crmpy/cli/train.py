import click

from crmpy.cli.options import attached_option, db_option, paths_argument, user_option
from crmpy.cli.teaching import teach, teach_corpus
from crmpy.gateways.teaching_terms import TeachingRequest


@click.command("train")
@click.option("--spam", is_flag=True, help="The mail is spam.")
@click.option("--ham", is_flag=True, help="The mail is good.")
@click.option("--corpus", metavar="DIR", type=click.Path(), help="A corpus, as `eval` takes.")
@attached_option
@db_option
@user_option
@paths_argument
def command(
    spam: bool,
    ham: bool,
    corpus: str | None,
    attached: bool,
    db: str | None,
    user: str | None,
    paths: tuple[str, ...],
) -> None:
    """Learn mail as spam or as ham.

    PATH is a message, an mbox, a Maildir, or a folder of messages, also from Thunderbird, Apple
    Mail or Google Takeout; with none, standard input. Deleted mail is left out, and with --ham so
    is what the mailbox marks as spam. A message counts once, under the last label it was given.

    \b
    Examples:
      crmpy train --spam ~/Maildir/.Junk
      crmpy train --ham ~/Maildir archive.mbox.gz
      crmpy train --spam --attached < forward.eml
    """
    if spam + ham + bool(corpus) != 1:
        raise click.UsageError("give one of --spam, --ham and --corpus")
    if corpus and (paths or attached):
        raise click.UsageError("--corpus takes no PATH and no --attached")
    if corpus:
        teach_corpus(corpus, db, user)
    else:
        teach(TeachingRequest(spam, user, attached), db, paths)
