from collections.abc import Iterable

import click

from crmpy.batches import usable_cores
from crmpy.cli.options import db_option, paths_argument, user_option
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.cli.teaching import attached_option, report
from crmpy.database.lesson import Lesson
from crmpy.filter import Filter
from crmpy.gateways.teaching import lessons_from, train
from crmpy.gateways.teaching_terms import TeachingRequest
from crmpy.mail.stores.mailboxes import list_files, read_file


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
    skips = Skips()
    lessons: Iterable[Lesson]
    if corpus:
        from crmpy.lab.corpus import read_corpus

        labelled = read_corpus(corpus, skips).readable(skips)
        lessons = (Lesson(mail.message, mail.spam) for mail in labelled)
    else:
        mail = (one for path in list_files(paths, skips) for one in read_file(path, skips, spam))
        lessons = lessons_from(mail, TeachingRequest(spam, user, attached), skips)
    with Filter.open(db, user) as chosen:
        reply = train(chosen, track(lessons, "Training"), usable_cores(), skips)
    report(reply, skips, (corpus,) if corpus else paths)
