"""`crmpy report`: measurements as a page of plots."""

import textwrap
from importlib import import_module
from typing import TYPE_CHECKING

import click

from crmpy.cli.corpus_options import chosen_corpus, corpus_options
from crmpy.cli.progress import track
from crmpy.errors import printable

if TYPE_CHECKING:
    from crmpy.lab.corpus import Corpus

Paths = tuple[str, ...]

out_option = click.option(
    "--out",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False),
    help="Where to write index.html and results.json.",
)


@click.group("report")
def command() -> None:
    """Measure a design choice, and write a page of plots.

    CORPUS is anything that `crmpy eval` takes. No database is read or changed.

    \b
    Examples:
      crmpy report hashes spamassassin/ --out hashes/
      crmpy report hashes --spam ~/Maildir/.Junk --ham ~/Maildir --out hashes/
      crmpy report scatter --out scatter/
    """


@command.command()
@corpus_options
@out_option
@click.option(
    "--shuffles",
    type=click.IntRange(1, 100),
    default=3,
    show_default=True,
    help="In how many orders each classifier learns the corpus.",
)
@click.option(
    "--messages",
    "most_messages",
    metavar="N",
    type=click.IntRange(1),
    default=10_000,
    show_default=True,
    help="Of a larger corpus, use a random N. Time and memory grow with it.",
)
def hashes(corpus: str | None, spam: Paths, ham: Paths, out: str, **options: int) -> None:
    """Compare the hash schemes h1, h1h2 and h64 on a corpus.

    \b
    Example:
      crmpy report hashes spamassassin/ --out hashes/
    """
    _publish("hashes", "Hash schemes", chosen_corpus(corpus, spam, ham), out, **options)


def _add_report(name: str, title: str, summary: str) -> None:
    """A report that works without mail, and shows more with it."""

    @command.command(name, help=f"{summary}\n\n\b\nExample:\n  crmpy report {name} --out {name}/")
    @corpus_options
    @out_option
    def run(corpus: str | None, spam: Paths, ham: Paths, out: str) -> None:
        mail = chosen_corpus(corpus, spam, ham) if corpus or spam or ham else None
        _publish(name, title, mail, out)


_add_report("scatter", "Scatter codes", "Measure scatter codes, and numeric features on CORPUS.")
_add_report("sdm", "Sparse distributed memory", "Measure recall, and sdm against css on CORPUS.")
_add_report("sequences", "Sequence memory", "Measure sequence recall, and header order on CORPUS.")


def _publish(name: str, title: str, corpus: "Corpus | None", out: str, **options: int) -> None:
    from crmpy.lab.page import Page, make_folder

    page = Page(f"{title}: {corpus.name}" if corpus else title)
    # Before the measuring, so that a bad folder does not waste it.
    make_folder(out)
    results = import_module(f"crmpy.lab.{name}").report(page, corpus, track, **options)
    path = page.write(out, results)
    for headline, detail in page.findings:
        click.secho(printable(headline), bold=True)
        click.echo(
            textwrap.fill(printable(detail), 80, initial_indent="  ", subsequent_indent="  ")
        )
    click.echo(printable(f"Wrote {path}"))
