"""How `eval` and `report` are told which labelled mail to use."""

from typing import TYPE_CHECKING

import click

from crmpy.cli.options import Decorated
from crmpy.cli.reading import Skips

if TYPE_CHECKING:
    from crmpy.lab.corpus import Corpus


def corpus_options(command: Decorated) -> Decorated:
    """CORPUS, --spam and --ham. Pass all three to `chosen_corpus`."""
    for name in ("ham", "spam"):
        text = f"A mailbox of {name}, in place of CORPUS. May be repeated."
        option = click.option(
            f"--{name}", metavar="PATH", multiple=True, type=click.Path(), help=text
        )
        command = option(command)
    return click.argument("corpus", required=False, type=click.Path())(command)


def chosen_corpus(corpus: str | None, spam: tuple[str, ...], ham: tuple[str, ...]) -> "Corpus":
    from crmpy.lab.corpus import read_corpus, read_mailboxes

    if bool(corpus) == bool(spam or ham):
        raise click.UsageError("name either a CORPUS, or mailboxes with --spam and --ham")
    skips = Skips()
    mail = read_corpus(corpus, skips) if corpus else read_mailboxes(spam, ham, skips)
    skips.finish(len(mail), (mail.name,))
    return mail
