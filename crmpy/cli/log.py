import json
import os
from typing import Any

import click

from crmpy.cli.listing import iso_time, local_time, named_user, print_table, when
from crmpy.cli.options import db_option, json_option
from crmpy.errors import printable
from crmpy.filter import Filter
from crmpy.history.housekeeping import open_history
from crmpy.history.outcomes import UNJUDGED, VERDICTS
from crmpy.history.recording import days_kept
from crmpy.history.search import Query, Row, count, stream
from crmpy.settings.keys import FILE_NAME
from crmpy.settings.toml import advice

SHOWN = 200


def _as_data(row: Row) -> dict[str, Any]:
    return {
        "id": row.id,
        "time": iso_time(row.time),
        "gateway": row.gateway,
        "user": row.user or None,
        "sender": row.sender or row.envelope_sender,
        "envelope_sender": row.envelope_sender or None,
        "recipients": row.addresses,
        "subject": row.subject,
        "verdict": row.verdict,
        "pr": None if row.verdict == UNJUDGED else row.pr,
        "reason": row.reason or None,
        "outcome": row.outcome,
        "detail": row.detail or None,
        "correction": row.correction or None,
        "text_held": row.text_size > 0,
        "attempts": row.attempts,
    }


def _cells(row: Row) -> list[str]:
    verdict = f"{row.verdict} -> {row.correction}" if row.correction else row.verdict
    texts = [row.sender or row.envelope_sender, row.recipients.replace("\n", ", "), row.subject]
    if row.outcome in ("deferred", "refused") and row.detail:
        texts[-1] = f"{row.subject} ({row.detail})".lstrip()
    pr = "" if row.verdict == UNJUDGED else f"{row.pr:7.2f}"
    return [local_time(row.time), verdict, pr, row.outcome, *texts]


@click.command("log")
@json_option
@click.option("--since", metavar="WHEN", callback=when, help="Like 2h, 7d, today or 2026-04-01.")
@click.option("--verdict", type=click.Choice(VERDICTS, case_sensitive=False), help="Only this.")
@click.option(
    "--user",
    metavar="NAME",
    callback=named_user,
    help="Only mail for this user or recipient. A name without a domain matches at every domain.",
)
@click.option("--corrected", is_flag=True, help="Only mail that was later trained otherwise.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Only the newest N. Default: {SHOWN} in a table; with --json, all.",
)
@db_option
@click.argument("words", nargs=-1)
def command(
    as_json: bool,
    since: float | None,
    verdict: str | None,
    user: str,
    corrected: bool,
    limit: int | None,
    db: str | None,
    words: tuple[str, ...],
) -> None:
    """Show what became of recent mail, newest first.

    Each of the WORDS must be in the sender, a recipient or the subject. JSON is one object on
    each line. A history is kept only if crmpy.toml sets history_days.

    \b
    Examples:
      crmpy log --since 2d --verdict spam
      crmpy log --user bob@example.org invoice
    """
    with Filter.open(db, user or None) as spam_filter:
        spam_filter.totals()  # A missing database is an error, not an empty history.
        directory, owner = spam_filter.directory, spam_filter.user or ""
    query = Query(" ".join(words), verdict or "", "", owner, corrected, since or 0, any_domain=True)
    if as_json:
        for row in stream(directory, query, limit):
            click.echo(json.dumps(_as_data(row)))
    elif rows := list(stream(directory, query, limit or SHOWN)):
        titles = ["Time", "Verdict", "     pR", "Outcome", "From", "To", "Subject"]
        print_table(titles, [_cells(row) for row in rows], cut=3)
        if len(rows) == (limit or SHOWN):
            with open_history(directory) as sql:
                total = count(sql, query)
            if total > len(rows):
                more = f"These are the newest {len(rows):,} of {total:,}; --limit shows more."
                click.echo(more, err=True)
    elif days_kept(directory):
        click.echo(
            "No mail matches." if query != Query(any_domain=True) else "No mail yet.", err=True
        )
    if not days_kept(directory):
        how = advice(os.path.join(directory, FILE_NAME), "history_days", "30")
        click.echo(printable(f"No history is kept. To keep one, {how}."), err=True)
