"""One message and the evidence in it: from the history, from the quarantine, or pasted."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.errors import UnavailableError, describe
from crmpy.mail.mime.addresses import first_address
from crmpy.verdict import GOOD, SPAM
from crmpy.web import examining, highlight
from crmpy.web.context import context_of, visitor_of
from crmpy.web.examining import Content, Judgement
from crmpy.web.items import Item, find_item, layers_of
from crmpy.web.rendering import render
from crmpy.web.wording import sentence

_LABELS = {True: SPAM, False: GOOD, None: ""}


def message(request: Request) -> Response:
    key = request.path_params["key"]
    return show(request, find_item(context_of(request), key, visitor_of(request).user))


def show(request: Request, item: Item, pasted: str = "") -> Response:
    context, user = context_of(request), visitor_of(request).user
    layers = layers_of(context, item.users, user)
    content: Content | None = None
    judgement: Judgement | None = None
    problem = ""
    try:
        if item.message:
            content = context.guarded(examining.content, item.message)
        # The evidence tells of the shared model's mail and of other users' reports.
        if item.message and not user:
            # Mail for several people is judged by the shared model, though it trains each of them.
            judged_for = item.users[0] if pasted and item.users else layers[0].user
            judged_for = judged_for if len(layers) == 1 else None
            judgement = context.guarded(examining.judgement, item.message, judged_for)
    except UnavailableError as error:
        problem = "It could not be read." if user else sentence(describe(error))
    identities = [item.identity, content.identity if content else b""]
    is_spam = next(iter(layers[0].labels_of(identities).values()), None) if layers else None
    evidence = judgement.evidence if judgement else []
    marker = highlight.Highlighter(evidence)
    runs = content.runs if content else []
    return render(
        request,
        "message",
        item=item,
        pasted=pasted,
        content=content,
        judgement=judgement,
        problem=problem,
        layers=layers,
        label=_LABELS[is_spam] or (item.row.trained if item.row else ""),
        is_young=bool(context.shared.totals()[2]),
        address=first_address(item.sender.encode(errors="replace"))[1].decode(errors="replace"),
        heaviest=max((abs(it.weight) for it in evidence), default=0) or 1,
        subject=marker.pieces(item.subject, highlight.SUBJECT),
        sender=marker.pieces(item.sender, highlight.SENDER),
        runs=[
            (marker.pieces(text, highlight.TEXT if kind == "shown" else highlight.HIDDEN), kind)
            for text, kind in runs
        ],
    )


ROUTES = USER_ROUTES = [Route("/message/{key}", message)]
