import json
import os
from typing import Any

import click

from crmpy import health
from crmpy.cli.options import db_option, json_option, user_option
from crmpy.errors import DatabaseError, SettingsError, describe, printable
from crmpy.filter import Filter
from crmpy.history.statistics import summary_line
from crmpy.server import health as server_health
from crmpy.watch import health as watch_health

_EXIT_NOT_WORKING = 1


def _rows(status: dict[str, Any]) -> dict[str, object]:
    trained = "{spam:,} spam, {ham:,} ham".format_map(status)
    if shared := status.get("shared"):
        trained += ", over the shared {spam:,} spam and {ham:,} ham".format_map(shared)
    if status["trained_elsewhere"]:
        trained += ", and what CRM114's tools taught the files"
    thresholds = "good from pR {good_threshold:g}, spam from {spam_threshold:g}".format_map(status)
    return {
        "User": status["user"],
        "Classifier": "{classifier} ({hash}, {token_hash}, {store})".format_map(status),
        "Trained": trained,
        "Last trained": status["last_trained"] or "never",
        "Store": f"{status['fullness']:.1%} full",
        "Mail kept": f"{status['kept_mail_bytes'] / 2**20:.1f} MiB",
        "Verdicts": thresholds
        if status["ready"]
        else f"all unsure, from {status['why_not_ready']}",
        "Recent mail": status["history"] and summary_line(status["history"]),
        "Format": "an older release's; the next training or verdict upgrades it"
        if status["awaits_upgrade"]
        else None,
        "Fleet": _fleet_row(status["fleet"]) if "fleet" in status else None,
    }


def _print(title: str, text: object) -> None:
    click.echo(f"{title + ':':13} {printable(str(text))}")


def _fleet_row(fleet: dict[str, Any]) -> str:
    lag = f"entries to apply: {fleet['behind']:,}" if fleet["behind"] else "up to date"
    return f"{fleet['name']} on {fleet['server']}; {fleet['problem'] or lag}"


@click.command("status")
@click.option("--check", is_flag=True, help="Print only problems, and exit 0 if there is none.")
@json_option
@db_option
@user_option
def command(check: bool, as_json: bool, db: str | None, user: str | None) -> int:
    """Say which database is in use, and whether all is working.

    That covers the settings, the server and each account of crmpy watch. Each problem comes with
    its next step.

    \b
    Examples:
      crmpy status
      crmpy status --check || echo "crmpy needs attention"
    """
    status, code = {}, os.EX_OK
    with Filter.open(db, user) as spam_filter:
        try:
            status = spam_filter.status()
        except SettingsError as error:  # A server may be running still, so go on to say how it is.
            click.echo(f"crmpy: {describe(error)}", err=True)
            code = error.exit_code
        except DatabaseError:
            if not watch_health.awaits_first_lesson(spam_filter.directory):
                raise
    directory = spam_filter.directory
    problems = health.problems(directory, status)
    server, accounts = server_health.report(directory), watch_health.report(directory)
    if as_json:
        more = {"server": server, "watch": accounts, "problems": [it._asdict() for it in problems]}
        click.echo(json.dumps({"database": directory} | status | more))
    else:
        if not check:
            _print("Database", directory)
            rows = _rows(status) if status else {"Trained": not code and "nothing yet"}
            for title, text in rows.items():
                if text:
                    _print(title, text)
            for line in *server_health.lines(server), *watch_health.lines(accounts):
                title, _, text = printable(line).partition(": ")
                _print(title, text.lstrip())
        for problem in problems:
            _print("Problem", problem.text)
            if problem.next_step:
                _print("Next step", problem.next_step)
    return code or (_EXIT_NOT_WORKING if check and problems else os.EX_OK)
