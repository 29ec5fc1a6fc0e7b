"""`crmpy eval`: how accurate a filter would be on labelled mail."""

from collections.abc import Iterable, Sequence
from typing import Any

import click

from crmpy.cli.corpus_options import chosen_corpus, corpus_options
from crmpy.cli.options import given, json_option, recipe_options
from crmpy.cli.progress import track
from crmpy.errors import printable
from crmpy.settings import Recipe, Settings


@click.command("eval")
@corpus_options
@recipe_options
@click.option("--shuffle", type=int, metavar="SEED", help="Shuffle the messages first.")
@click.option(
    "--ham-lost",
    "ham_losses",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    multiple=True,
    help="Name the thresholds that lose at most this much good mail. Default: 0, 0.1 and 1.",
)
@json_option
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Also write index.html, with plots, and results.json here.",
)
def command(
    corpus: str | None,
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    shuffle: int | None,
    ham_losses: tuple[float, ...],
    as_json: bool,
    out: str | None,
    **choices: Any,
) -> None:
    """Measure accuracy on labelled mail.

    A new filter in memory scores each message and then learns its label. No database is read or
    changed. CORPUS is a TREC index, a folder with full/index, or a folder whose mailboxes are
    named like spam, ham or easy_ham.

    \b
    Examples:
      crmpy eval --spam ~/Maildir/.Junk --ham ~/Maildir
      crmpy eval trec07p/ --classifier osb --json
      crmpy eval spamassassin/ --shuffle 1 --out report/
    """
    from crmpy.lab import calibration, evaluation
    from crmpy.lab.page import Page, make_folder, results_json

    if any(percent != percent for percent in ham_losses):
        raise click.UsageError("--ham-lost takes a number")
    settings = Settings(Recipe(**given(choices)))
    mail = chosen_corpus(corpus, spam, ham)
    # Before the run, so that a missing extra or a bad folder does not waste it.
    if out:
        page = Page(f"Evaluation: {mail.name}")
        make_folder(out)
    result, run = evaluation.evaluate(
        mail, settings, shuffle, track, ham_losses or evaluation.HAM_LOSSES
    )
    if out:
        evaluation.fill_page(page, result, run)
        click.echo(printable(f"Wrote {page.write(out, result._asdict())}"), err=True)
    if as_json:
        click.echo(results_json(result._asdict()), nl=False)
        return
    click.echo(printable(evaluation.describe_run(result)))
    _print_table(*evaluation.summary_table(result))
    _print_table(*calibration.thresholds_table(result.thresholds))
    _print_table(*evaluation.curve_table(result))
    for note in result.notes:
        click.echo(note)


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from crmpy.lab.page import cell_text

    figures = (Column(name, justify="right") for name in header[1:])
    table = Table(header[0], *figures, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(cell_text, row))
    Console().print("", table)
