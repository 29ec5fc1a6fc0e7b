import sys
from json import dumps

import click

from crmpy.batches import usable_cores
from crmpy.cli.options import db_option, json_option, paths_argument, user_option
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.errors import printable
from crmpy.filter import Filter
from crmpy.gateways.bulk import classify_files
from crmpy.verdict import BY_FAILURE, Verdict


def _json_line(source: str, verdict: Verdict) -> str:
    label, pr = verdict.label, verdict.pr
    more = f', "reason": {dumps(verdict.reason)}' if verdict.reason else ""
    return f'{{"source": {dumps(source)}, "verdict": "{label}", "pr": {pr!r}{more}}}\n'


def _plain_line(source: str, verdict: Verdict) -> str:
    if verdict.decided_by == BY_FAILURE:
        click.echo(printable(f"{source}: {verdict.reason}"), err=True)
    return f"{verdict.label:6} {verdict.pr:8.2f}  {printable(source)}\n"


@click.command("classify")
@json_option
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    default=usable_cores,
    help="Processes to use on a large run. Default: one a core.",
)
@db_option
@user_option
@paths_argument
def command(
    as_json: bool, jobs: int, db: str | None, user: str | None, paths: tuple[str, ...]
) -> None:
    """Print each message's verdict and pR, in input order.

    PATH is a message, an mbox, a Maildir or a folder of messages; with none, standard input.

    \b
    Examples:
      crmpy classify message.eml
      crmpy classify --json ~/Maildir > verdicts.jsonl
    """
    skips = Skips()
    line = _json_line if as_json else _plain_line
    count = 0
    # A buffer of our own, whatever PYTHONUNBUFFERED says.
    with (
        open(sys.stdout.fileno(), "w", errors="backslashreplace", closefd=False) as out,
        Filter.open(db, user) as spam_filter,
    ):
        if too_young := spam_filter.totals()[2]:
            click.echo(f"Every verdict is unsure for now, from {too_young}.", err=True)
        lines = classify_files(spam_filter, paths, jobs, skips, line)
        for text in lines if out.isatty() else track(lines, "Classifying"):
            out.write(text)
            count += 1
    skips.finish(count, paths)
