"""Unsure and held mail. What the filter was least sure of comes first, and teaches most."""

from contextlib import suppress
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.errors import DatabaseError, UnavailableError, describe
from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.recording import days_kept
from crmpy.quarantine.held import Wanted
from crmpy.web import examining
from crmpy.web.context import Context, context_of, visitor_of
from crmpy.web.forms import whole_number
from crmpy.web.items import Item, layers_of
from crmpy.web.rendering import render

PAGE = 25
# A message's opening words are nearly always within this much of it.
OPENING_BYTES = 48 << 10


def review(request: Request) -> Response:
    context, user, asked = context_of(request), visitor_of(request).user, request.query_params
    show = asked.get("show", "")
    # A search also matches the other recipients, so it would tell a user who they are.
    words = "" if user else asked.get("q", "")
    shows_unsure = bool(days_kept(context.directory) and layers_of(context, (), user))
    page = whole_number(asked.get("page"))
    counts, items = _held(context, Wanted(user, words), show, (page + 1) * PAGE)
    counts["unsure"], problem = 0, ""
    try:
        with open_history(context.directory) as sql:
            counts["unsure"] = search.count_waiting(sql, words, user) if shows_unsure else 0
    except DatabaseError as error:  # Held mail can still be released.
        problem = describe(error)
    total = counts.get(show, counts["unsure"] + counts["held"])
    # The last page may have emptied since its address was made.
    page = min(page, max(0, total - 1) // PAGE)
    end = (page + 1) * PAGE
    if counts["unsure"] and show not in ("held", "confirmed"):
        with open_history(context.directory) as sql:
            items += [Item.of_row(row, user) for row in search.waiting(sql, words, end, user)]
    items = sorted(items, key=lambda it: abs(it.pr))[end - PAGE : end]
    return render(
        request,
        "review",
        shows_unsure=shows_unsure,
        has_quarantine=bool(context.quarantine),
        is_young=not user and bool(context.shared.totals()[2]),
        problem=problem,
        show=show,
        words=words,
        counts=counts,
        items=items,
        openings=_openings(context, items),
        page=page,
        more=end < total,
    )


def _held(
    context: Context, wanted: Wanted, show: str, most: int
) -> tuple[dict[str, int], list[Item]]:
    """The counts of held and confirmed mail, and the least certain of the kind that is shown."""
    if not (quarantine := context.quarantine):
        return {"held": 0, "confirmed": 0}, []
    # Only once, since each opening scans the Maildir if mail has come meanwhile.
    with quarantine.indexed() as sql:
        kinds = {
            kind: quarantine.select(sql, replace(wanted, confirmed=kind == "confirmed"))
            for kind in ("held", "confirmed")
        }
        shown = kinds.get(show, kinds["held"])
        messages = () if show == "unsure" else shown.messages(least_certain=True, most=most)
        return {kind: it.count() for kind, it in kinds.items()}, list(map(Item.of_held, messages))


def _openings(context: Context, items: list[Item]) -> dict[str, str]:
    """The first words of each message that can be read, by its key."""
    texts = {}
    if rows := {item.key: item.row for item in items if item.row}:
        with open_history(context.directory) as sql:
            texts = {key: search.text_of(sql, row.id) or b"" for key, row in rows.items()}
    openings = {}
    for item in items:
        with suppress(FileNotFoundError, UnavailableError):
            start = item.held.read(OPENING_BYTES) if item.held else texts[item.key][:OPENING_BYTES]
            openings[item.key] = context.guarded(examining.opening_words, start)
    return openings


ROUTES = [Route("/review", review)]
USER_ROUTES = [Route("/", review)]
