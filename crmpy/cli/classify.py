import sys
from json import dumps

import click

from crmpy.batches import usable_cores
from crmpy.cli.options import db_option, json_option, paths_argument, user_option
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.errors import printable
from crmpy.filter import Filter
from crmpy.gateways.bulk import Judged, classify_files


def _json_line(judged: Judged) -> str:
    source, label, pr, reason, _ = judged
    more = f', "reason": {dumps(reason)}' if reason else ""
    return f'{{"source": {dumps(source)}, "verdict": "{label}", "pr": {pr!r}{more}}}\n'


def _plain_line(judged: Judged) -> str:
    source, label, pr, reason, failed = judged
    if failed:
        click.echo(printable(f"{source}: {reason}"), err=True)
    return f"{label:6} {pr:8.2f}  {printable(source)}\n"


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
        results = classify_files(spam_filter, paths, jobs, skips)
        for judged in results if out.isatty() else track(results, "Classifying"):
            out.write(line(judged))
            count += 1
    skips.finish(count, paths)
