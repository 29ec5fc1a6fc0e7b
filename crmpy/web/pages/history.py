"""Where a message went."""

from dataclasses import replace

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.database.editing import set_setting
from crmpy.errors import InputError
from crmpy.filter import Filter
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.recording import days_kept
from crmpy.history.times import parse_time
from crmpy.web import forms
from crmpy.web.context import context_of
from crmpy.web.items import Item
from crmpy.web.notices import Notice
from crmpy.web.rendering import render
from crmpy.web.wording import sentence

PAGE = 50
OFFERED_DAYS = 30
_FILTERS = ("q", "verdict", "outcome", "user", "since", "corrected")


def history(request: Request) -> Response:
    context = context_of(request)
    given = {name: request.query_params.get(name, "").strip() for name in _FILTERS}
    before = forms.whole_number(request.query_params.get("before"))
    rows, total, problem = [], 0, ""
    try:
        query = _query(context.shared, given)
        with open_history(context.directory) as sql:
            rows = search.find(sql, replace(query, before_id=before) if before else query, PAGE + 1)
            # Counting reads the whole history again, so it is spared when all are on this page.
            total = search.count(sql, query) if before or len(rows) > PAGE else len(rows)
    except InputError as error:
        problem = sentence(str(error))
    return render(
        request,
        "history",
        400 if problem else 200,
        kept=days_kept(context.directory),
        given=given,
        filtered=any(given.values()),
        problem=problem,
        total=total,
        items=[Item.of_row(row) for row in rows[:PAGE]],
        newer=bool(before),
        older=rows[PAGE - 1].id if len(rows) > PAGE else None,
    )


def _query(shared: Filter, given: dict[str, str]) -> search.Query:
    return search.Query(
        text=given["q"],
        verdict=given["verdict"],
        outcome=given["outcome"],
        user=given["user"] and str(shared.for_user(given["user"]).user),
        any_domain=True,
        corrected=bool(given["corrected"]),
        since=parse_time(given["since"]) if given["since"] else 0,
    )


def keep(request: Request, form: FormData) -> Response:
    directory = context_of(request).directory
    # A page that was loaded earlier must not shorten a history that is now kept for longer.
    if not (days := days_kept(directory)):
        set_setting(directory, "history_days", days := OFFERED_DAYS)
    notice = Notice(f"From now on, the history of the last {days} days is kept.")
    return forms.go_back(request, forms.text(form, "back"), notice)


ROUTES = [Route("/history", history), forms.form_route("/history/keep", keep)]
