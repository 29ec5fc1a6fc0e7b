"""Where a message went."""

from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.errors import InputError
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.recording import days_kept
from crmpy.web.context import context_of
from crmpy.web.forms import whole_number
from crmpy.web.items import Item
from crmpy.web.rendering import render

PAGE = 50
_FILTERS = ("q", "verdict", "outcome", "user", "since", "corrected")


def history(request: Request) -> Response:
    shared = context_of(request).shared
    given = {name: request.query_params.get(name, "").strip() for name in _FILTERS}
    before = whole_number(request.query_params.get("before"))
    rows, problem = [], ""
    with open_history(shared.directory) as sql:
        outcomes = search.outcomes(sql)
        try:
            query = search.Query(
                given["q"],
                given["verdict"],
                given["outcome"],
                given["user"] and str(shared.for_user(given["user"]).user),
                bool(given["corrected"]),
                search.moment(given["since"]) if given["since"] else 0,
            )
            rows = search.find(sql, replace(query, before_id=before) if before else query, PAGE + 1)
        except InputError as error:
            problem = str(error)
    return render(
        request,
        "history",
        400 if problem else 200,
        kept=days_kept(shared.directory),
        given=given,
        filtered=any(given.values()),
        outcomes=outcomes,
        problem=problem,
        items=[Item.of_row(row) for row in rows[:PAGE]],
        newer=bool(before),
        older=rows[PAGE - 1].id if len(rows) > PAGE else None,
    )


ROUTES = [Route("/history", history)]
