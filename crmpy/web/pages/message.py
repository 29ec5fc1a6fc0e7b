"""One message and the evidence in it: from the history, from the quarantine, or pasted."""

import re
from base64 import b64encode
from typing import Any

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.filter import Filter
from crmpy.history.folding import readable
from crmpy.mail.content.reading import Reading, text_runs
from crmpy.mail.mime.header import field_value, header_end
from crmpy.web import forms, highlight
from crmpy.web.context import context_of
from crmpy.web.items import Gone, Item, find_item
from crmpy.web.rendering import render

MOST_LETTERS = 40_000
MOST_LISTED = 40
EVIDENCE_EACH_SIDE = 8


def message(request: Request) -> Response:
    try:
        item = find_item(context_of(request), request.path_params["key"])
    except Gone as error:
        raise HTTPException(404, str(error)) from None
    return _show(request, item)


def check_form(request: Request, code: int = 200, problem: str = "") -> Response:
    limit = context_of(request).options.max_size
    return render(request, "check", code, limit=limit, problem=problem)


def check(request: Request, form: FormData) -> Response:
    upload, user = form.get("file"), forms.text(form, "user").strip()
    text = upload.file.read() if isinstance(upload, UploadFile) else b""
    text = text or forms.text(form, "text").lstrip().encode(errors="replace")
    if not text.strip():
        return check_form(request, 400, "Paste a message, or choose its file.")
    if user:
        context_of(request).shared.for_user(user)  # Refuses what cannot be a name.
    sender, to, subject = (readable(field_value(text, it)) for it in (b"from", b"to", b"subject"))
    item = Item("pasted", 0, sender, (to,), subject, users=(user,) if user else ())
    item.take_text(text)
    pasted = b64encode(item.identity + (item.text or b"")).decode()
    return _show(request, item, pasted=pasted, user=user)


def _show(request: Request, item: Item, pasted: str = "", user: str = "") -> Response:
    context = context_of(request)
    layers = item.layers(context)
    # Mail for several people is judged by the shared model, though it trains each of them.
    judge = layers[0] if len(layers) == 1 else context.shared
    address = re.search(r"([^\s<>:\"]+@[^\s<>:\"]+)>?$", item.sender)
    return render(
        request,
        "message",
        item=item,
        pasted=pasted,
        user=user,
        address=address and address[1],
        learners=[layer.user for layer in layers if layer.user],
        trained=layers[0].label_of(item.identity),
        view=item.text and _view(judge, item, item.text),
    )


def _view(judge: Filter, item: Item, text: bytes) -> dict[str, Any]:
    evidence, reading = judge.explain(text), Reading(text)
    marker = highlight.Highlighter(evidence)
    runs, room = [], MOST_LETTERS
    for run, hidden in text_runs(text):
        if room > 0:
            tidied = re.sub(r"\n\s*\n", "\n\n", run[:room].replace("\r", ""))
            place = highlight.HIDDEN if hidden else highlight.TEXT
            runs.append((marker.pieces(tidied, place), hidden))
        room -= len(run)
    return {
        "verdict": judge.classify(text),
        "thresholds": (judge.spam_threshold, judge.good_threshold),
        "subject": marker.pieces(item.subject, highlight.SUBJECT),
        "sender": marker.pieces(item.sender, highlight.SENDER),
        "runs": runs,
        "cut": room < 0,
        "for_spam": [it for it in evidence if it.weight < 0][:EVIDENCE_EACH_SIDE],
        "for_good": [it for it in evidence if it.weight > 0][:EVIDENCE_EACH_SIDE],
        "heaviest": max((abs(it.weight) for it in evidence), default=0) or 1,
        "hosts": _listed(reading.link_hosts),
        "attachments": _listed(reading.attachments),
        "header": text[: min(header_end(text), MOST_LETTERS)].decode(errors="replace"),
    }


def _listed(texts: list[bytes]) -> list[str]:
    return [it[:200].decode(errors="replace") for it in dict.fromkeys(texts)][:MOST_LISTED]


ROUTES = [
    Route("/message/{key}", message),
    Route("/check", check_form),
    forms.form_route("/check", check),
]
