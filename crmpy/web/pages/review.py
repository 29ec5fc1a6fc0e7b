"""Unsure and quarantined mail. What the filter was least sure of comes first, and teaches most."""

from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.history import search
from crmpy.history.housekeeping import open_history
from crmpy.history.recording import days_kept
from crmpy.mail.content.reading import text_runs
from crmpy.web.context import context_of
from crmpy.web.forms import whole_number
from crmpy.web.items import Item
from crmpy.web.rendering import render

PAGE = 25
OPENING_LETTERS = 200
# A message's opening words are nearly always within this much of it.
OPENING_BYTES = 48 << 10


def review(request: Request) -> Response:
    context, asked = context_of(request), request.query_params
    show, words = asked.get("show", ""), asked.get("q", "").casefold().split()
    all_held = context.held()
    held = [it for it in all_held if not it.confirmed]
    counts = {"quarantined": len(held), "confirmed": len(all_held) - len(held)}
    if show == "confirmed":
        held = [it for it in all_held if it.confirmed]
    for word in words[: search.MOST_WORDS]:
        held = [it for it in held if word in it.searched]
    with open_history(context.shared.directory) as sql:
        counts["unsure"] = search.count_waiting(sql)
        held = [] if show == "unsure" else held
        wanted = show not in ("quarantined", "confirmed")
        total = len(held) + wanted * search.count_waiting(sql, asked.get("q", ""))
        # The last page may have emptied since its address was made.
        page = min(whole_number(asked.get("page")), max(0, total - 1) // PAGE)
        end = (page + 1) * PAGE
        items = [Item.of_held(it) for it in sorted(held, key=lambda it: abs(it.pr))[:end]]
        items += map(Item.of_row, search.waiting(sql, asked.get("q", ""), end * wanted))
        items = sorted(items, key=lambda it: abs(it.pr))[end - PAGE : end]
        texts = {it.key: search.text_of(sql, it.row.id) for it in items if it.row}
    for item in items:
        if item.held:
            with suppress(FileNotFoundError):
                texts[item.key] = item.held.read(OPENING_BYTES)
    return render(
        request,
        "review",
        kept=days_kept(context.shared.directory),
        has_quarantine=bool(context.quarantine),
        show=show,
        words=asked.get("q", ""),
        counts=counts,
        items=items,
        openings={item.key: _opening(texts.get(item.key) or b"") for item in items},
        page=page,
        more=end < total,
    )


def _opening(message: bytes) -> str:
    visible = "".join(text for text, hidden in text_runs(message[:OPENING_BYTES]) if not hidden)
    return " ".join(visible.split())[:OPENING_LETTERS]


ROUTES = [Route("/review", review)]
