"""Whether it is working, and on a new site what is still to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy import health
from crmpy.errors import CrmpyError, describe
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.recording import days_kept
from crmpy.mail.gtube import GTUBE
from crmpy.problems import Problem
from crmpy.quarantine.held import Wanted
from crmpy.server import health as server_health
from crmpy.server.options import MAIL_PROTOCOLS
from crmpy.verdict import SPAM
from crmpy.web import forms
from crmpy.web.context import context_of
from crmpy.web.figures import figures
from crmpy.web.pages import sign_in
from crmpy.web.rendering import render

PERIODS = {1: "Today", 7: "7 days", 30: "30 days"}


class FirstSteps(NamedTuple):
    keeps_history: bool
    has_mail: bool
    has_spam: bool
    is_trained: bool
    # The protocol and address of each listener that a mail server could use.
    listeners: list[list[str]]


def overview(request: Request) -> Response:
    if sign_in.has_token_in_address(request):
        return sign_in.admit(request, "/")
    context = context_of(request)
    kept, days = days_kept(context.directory), forms.whole_number(request.query_params.get("days"))
    days = days if days in PERIODS else max(it for it in PERIODS if it <= max(kept, 1))
    status, recent, steps, to_review, has_spam = None, None, None, 0, False
    failures: list[Problem] = []
    with _noting(failures):
        status = context.shared.status(history=False)
    with _noting(failures), open_history(context.directory) as sql:
        to_review = search.count_waiting(sql) if kept else 0
        has_spam = bool(search.find(sql, search.Query(verdict=SPAM), 1))
        recent = figures(sql, days)
    with _noting(failures):
        to_review += context.count_held(Wanted(confirmed=False))
    if status and recent:
        steps = _first_steps(
            context.directory, kept, bool(recent.latest), has_spam, status["ready"]
        )
    return render(
        request,
        "overview",
        problems=health.problems(context.directory) or failures,
        directory=context.directory,
        status=status,
        steps=steps,
        gtube=GTUBE,
        kept=kept,
        periods=PERIODS,
        days=days,
        figures=recent,
        to_review=to_review,
    )


@contextmanager
def _noting(failures: list[Problem]) -> Iterator[None]:
    """What cannot be read is left out, and the rest of the page is shown."""
    try:
        yield
    except (CrmpyError, OSError) as error:
        failures.append(Problem(describe(error)))


def _first_steps(
    directory: str, kept: int, has_rows: bool, has_spam: bool, is_trained: bool
) -> FirstSteps | None:
    """None once they are done. A working site may do without a history."""
    report = server_health.report(directory)
    has_mail = has_rows or bool(report["last_message"])
    running = [
        it for server in report["servers"] if server["running"] for it in server["listeners"]
    ]
    listeners = [it for it in running if it[0] in MAIL_PROTOCOLS]
    # Without a history, only a server's listeners can tell whether mail comes.
    is_connected = has_mail and has_spam if kept else has_mail or not listeners
    if is_trained and is_connected:
        return None
    return FirstSteps(bool(kept), has_mail, has_spam, is_trained, listeners)


ROUTES = [Route("/", overview)]
