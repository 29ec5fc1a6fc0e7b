"""Whether `crmpy serve` is doing its job, for `crmpy status`, `crmpy check` and the pages."""

import os
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from crmpy.database.last_good import read_or_empty
from crmpy.errors import CrmpyError, SettingsError, describe, missing_extra
from crmpy.problems import Problem
from crmpy.server import token
from crmpy.server.options import MAIL_PROTOCOLS, PROTOCOLS, ServerOptions
from crmpy.server.settings import read_options, serve_table, table_option
from crmpy.server.state import MailActivity, ServerRecord, read_activity, read_records
from crmpy.settings import toml
from crmpy.transport.addresses import Address

SILENT_DAYS = 3
# Postfix tries deferred mail again within 4,000 s, so an older deferral says nothing of now.
DEFERRAL_SECONDS = 2 * 3600
# One recipient's full mailbox is no fault of the site's, but so many deferrals in a row are.
NEXT_HOP_DEFERRALS = 5
# One message that breaks the classifier is passed as unsure, but so many in a row are a fault.
UNSCORED_IN_A_ROW = 5
START = "Start it with systemctl start crmpy, or with crmpy serve."
# For each listener that needs an extra: its name, and the modules that it brings.
_EXTRAS = {
    "http": ("web", "starlette", "jinja2", "python_multipart"),
    "metrics": ("metrics", "prometheus_client"),
}


def report(directory: str) -> dict[str, Any]:
    """Plain data. Times are seconds since 1970."""
    shown = "running", "started", "stopped", "listeners", "relay"
    activity = read_activity(directory)
    return {
        "servers": [{key: getattr(it, key) for key in shown} for it in read_records(directory)],
        "last_message": activity.last_message,
        "deferred": activity.deferred,
        "deferral_reason": activity.deferral_reason if activity.deferred else "",
    }


def lines(report: dict[str, Any]) -> list[str]:
    """Empty if no server has run."""
    said = []
    for server in report["servers"]:
        state = f"running since {_date(server['started'])}" if server["running"] else "not running"
        said.append(f"Server: {state}, {_listing(server['listeners'])}")
    if said:
        last = report["last_message"]
        said.append(f"Its last message: {_date(last) if last else 'none yet'}")
    return said


def problems(directory: str) -> list[Problem]:
    records, activity = read_records(directory), read_activity(directory)
    running = [record for record in records if record.running]
    return [
        *_stopped_servers(directory, records),
        *_lost_sockets(running),
        *(list(_next_hops_down(running)) or _deferrals(activity) if running else ()),
        *_classifier_failures(activity),
        *_silence(running, activity),
        *settings_problems(directory),
    ]


def settings_problems(directory: str) -> list[Problem]:
    """All that `crmpy serve` would refuse, given the command line that it last had."""
    try:
        path = os.path.join(directory, toml.FILE_NAME)
        table = toml.inner_table(read_or_empty(directory, toml.FILE_NAME), path, "serve")
    except (CrmpyError, OSError):
        return []  # A file that cannot be read is not the server's problem alone.
    errors: list[Exception] = []
    for name, value in table.items():
        try:
            table_option(directory, name, value)
        except SettingsError as error:
            errors.append(error)
    command_lines = [record.typed for record in read_records(directory)]
    if not command_lines and table.keys() & {*PROTOCOLS, "pipe"}:
        command_lines = [{}]
    for typed in [] if errors else command_lines:
        try:
            check_requirements(directory, read_options(directory, typed, table))
        except (CrmpyError, OSError) as error:
            errors.append(SettingsError(f"crmpy serve would not start: {describe(error)}"))
    step = "Put that right before the server next starts."
    return [Problem(text, step) for text in dict.fromkeys(map(describe, errors))]


def check_requirements(directory: str, options: ServerOptions) -> None:
    """Raise if a package or a file that the options need is missing or unusable."""
    for protocol, (extra, *modules) in _EXTRAS.items():
        if getattr(options, protocol) and not all(map(find_spec, modules)):
            raise missing_extra(extra)
    if options.http and os.path.exists(path := os.path.join(directory, token.FILE_NAME)):
        token.token_in(path)
    if folder := options.quarantine:
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise SettingsError(f"--quarantine: {folder} is not a folder that can be written to")


def _stopped_servers(directory: str, records: list[ServerRecord]) -> Iterator[Problem]:
    for record in records:
        if not record.running:
            how = f"stopped at {_date(record.stopped)}" if record.stopped else "ended abruptly"
            yield Problem(
                f"The server for {_listing(record.listeners)} {how}.",
                f"{START} If it is no longer wanted, remove {record.path}.",
                stops_mail=_filters_mail(record.listeners),
            )
    # A server that may not write to its database leaves no record, so try its addresses.
    known = {protocol for record in records for protocol, _ in record.listeners}
    try:
        table = serve_table(directory)
        wanted = {it: table_option(directory, it, table[it]) for it in PROTOCOLS if it in table}
    except (CrmpyError, OSError):
        return
    unknown = [(name, it) for name in wanted if name not in known for it in wanted[name]]
    if silent := [[name, str(it)] for name, it in unknown if it.connection_problem()]:
        step = "Restart the server, which reads [serve] only when it starts." if known else START
        yield Problem(
            f"No server is listening for {_listing(silent)}.", step, _filters_mail(silent)
        )


def _lost_sockets(running: list[ServerRecord]) -> Iterator[Problem]:
    for protocol, address in (pair for record in running for pair in record.listeners):
        # The folder may be closed to us, or private to the service.
        is_visible = address.startswith("/") and os.access(os.path.dirname(address), os.X_OK)
        if is_visible and not os.path.exists(address):
            yield Problem(
                f"The {protocol} socket {address} has gone.",
                "Restart the server.",
                protocol in MAIL_PROTOCOLS,
            )


def _next_hops_down(running: list[ServerRecord]) -> Iterator[Problem]:
    for relay in sorted({record.relay for record in running if record.relay}):
        if why := Address.parse(relay).connection_problem():
            yield Problem(
                f"The next hop, {relay}, takes no mail: {why}.",
                "Start that mail server, or correct the relay setting. Senders will try again.",
                stops_mail=True,
            )


def _deferrals(activity: MailActivity) -> Iterator[Problem]:
    enough = NEXT_HOP_DEFERRALS if activity.by_next_hop else 1
    if activity.deferred >= enough and time.time() - activity.deferred_at < DEFERRAL_SECONDS:
        which = "message was" if activity.deferred == 1 else f"{activity.deferred:,} messages were"
        yield Problem(
            f"The last {which} deferred: {activity.deferral_reason}.",
            "Put that right; the server's log has more. Senders will try again.",
            stops_mail=True,
        )


def _classifier_failures(activity: MailActivity) -> Iterator[Problem]:
    if activity.unscored >= UNSCORED_IN_A_ROW:
        yield Problem(
            f"The classifier failed on the last {activity.unscored:,} messages.",
            "They passed as unsure. Run crmpy check, and see the server's log.",
        )


def _silence(running: list[ServerRecord], activity: MailActivity) -> Iterator[Problem]:
    if filtering := [record for record in running if _filters_mail(record.listeners)]:
        days = int((time.time() - (activity.last_message or filtering[0].started)) / 86_400)
        if days >= SILENT_DAYS:
            yield Problem(
                f"No mail has reached the server for {days:,} days.",
                "Check that your mail server still sends its mail to crmpy.",
            )


def _filters_mail(listeners: list[list[str]]) -> bool:
    return any(protocol in MAIL_PROTOCOLS for protocol, _ in listeners)


def _listing(listeners: list[list[str]]) -> str:
    return ", ".join(f"{protocol.replace('_', '-')} on {it}" for protocol, it in listeners)


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
