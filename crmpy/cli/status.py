import json
from typing import Any

import click

from crmpy.cli.options import db_option, json_option, user_option
from crmpy.errors import printable
from crmpy.filter import Filter
from crmpy.history.statistics import summary_line


def _rows(status: dict[str, Any]) -> dict[str, object]:
    trained = "{spam:,} spam, {ham:,} ham".format_map(status)
    if shared := status.get("shared"):
        trained += ", over the shared {spam:,} spam and {ham:,} ham".format_map(shared)
    if status["trained_elsewhere"]:
        trained += ", and what CRM114's tools taught the files"
    thresholds = "good from pR {good_threshold:g}, spam from {spam_threshold:g}".format_map(status)
    return {
        "Database": status["database"],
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


def _fleet_row(fleet: dict[str, Any]) -> str:
    lag = f"entries to apply: {fleet['behind']:,}" if fleet["behind"] else "up to date"
    return f"{fleet['name']} on {fleet['server']}; {fleet['problem'] or lag}"


@click.command("status")
@json_option
@db_option
@user_option
def command(as_json: bool, db: str | None, user: str | None) -> None:
    """Say which database is in use, and whether it is working.

    \b
    Example:
      crmpy status --json
    """
    with Filter.open(db, user) as spam_filter:
        status = spam_filter.status()
    if as_json:
        click.echo(json.dumps(status))
        return
    for name, value in _rows(status).items():
        if value:
            click.echo(f"{name + ':':14}{printable(str(value))}")
