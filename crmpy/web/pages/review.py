"""Unsure and held mail. What the filter was least sure of comes first, and teaches most."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.errors import UnavailableError
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.recording import days_kept
from crmpy.quarantine.held import Wanted
from crmpy.web import examining
from crmpy.web.context import Context, context_of, visitor_of
from crmpy.web.forms import whole_number
from crmpy.web.items import Item
from crmpy.web.rendering import render

PAGE = 25
# A message's opening words are nearly always within this much of it.
OPENING_BYTES = 48 << 10


def review(request: Request) -> Response:
    context, user, asked = context_of(request), visitor_of(request).user, request.query_params
    show = asked.get("show", "")
    # A search also matches the other recipients, so it would tell a user who they are.
    words = "" if user else asked.get("q", "")
    shows_unsure = bool(days_kept(context.directory) and Item("").layers(context, user))
    lists_unsure = shows_unsure and show not in ("held", "confirmed")
    with open_history(context.directory) as sql:
        unsure = search.count_waiting(sql, words, user) if shows_unsure else 0
    counts = {
        "unsure": unsure,
        "held": context.count_held(Wanted(user, words, confirmed=False)),
        "confirmed": context.count_held(Wanted(user, words, confirmed=True)),
    }
    total = counts.get(show, counts["unsure"] + counts["held"])
    # The last page may have emptied since its address was made.
    page = min(whole_number(asked.get("page")), max(0, total - 1) // PAGE)
    end = (page + 1) * PAGE
    items = []
    if context.quarantine and show != "unsure":
        wanted = Wanted(user, words, confirmed=show == "confirmed")
        items += [
            *map(Item.of_held, context.quarantine.messages(wanted, least_certain=True, most=end))
        ]
    with open_history(context.directory) as sql:
        rows = search.waiting(sql, words, end, user) if lists_unsure else []
        items += [Item.of_row(row, user) for row in rows]
        items = sorted(items, key=lambda it: abs(it.pr))[end - PAGE : end]
        for item in items:
            item.message = (item.row and search.text_of(sql, item.row.id)) or b""
    return render(
        request,
        "review",
        shows_unsure=shows_unsure,
        has_quarantine=bool(context.quarantine),
        is_young=not user and bool(context.shared.totals()[2]),
        show=show,
        words=words,
        counts=counts,
        items=items,
        openings={item.key: _opening_words(context, item) for item in items},
        page=page,
        more=end < total,
    )


def _opening_words(context: Context, item: Item) -> str:
    try:
        start = item.held.read(OPENING_BYTES) if item.held else item.message[:OPENING_BYTES]
        return str(context.guarded(examining.opening_words, start))
    except (FileNotFoundError, UnavailableError):
        return ""


ROUTES = [Route("/review", review)]
USER_ROUTES = [Route("/", review)]
