"""Judging a message or a mailbox that is pasted or uploaded. The server keeps none of it."""

from base64 import b64decode, b64encode
from collections import Counter

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.errors import InputError, UnavailableError, describe
from crmpy.mail.stores.uploads import read_upload
from crmpy.users import known_users
from crmpy.web import examining, forms
from crmpy.web.context import context_of
from crmpy.web.examining import Summary
from crmpy.web.items import PASTED, Gone, Item
from crmpy.web.pages.message import show
from crmpy.web.rendering import render
from crmpy.web.wording import sentence, sentences

MOST_LISTED = 100
IDENTITY_BYTES = 16


def check_form(request: Request, problem: str = "", text: str = "", user: str = "") -> Response:
    limit = context_of(request).options.max_size
    code = 400 if problem else 200
    return render(request, "check", code, limit=limit, problem=problem, text=text, user=user)


def check(request: Request, form: FormData) -> Response:
    if pasted := forms.text(form, "pasted"):
        return show(request, pasted_item(request, form), pasted)
    text, given_user = forms.text(form, "text"), forms.text(form, "user")
    name, data = (forms.files(form, "file") or [("", text.lstrip().encode(errors="replace"))])[0]
    try:
        if not data.strip():
            raise InputError(f"{name} is empty" if name else "paste a message, or choose its file")
        user = _known_user(request, given_user)
    except InputError as error:
        return check_form(request, sentence(describe(error)), text, given_user)
    counts, listed, problems = _judge_all(request, name, data, user)
    if not listed:
        return check_form(request, sentences(problems or ["it holds no mail"]), text, given_user)
    if len(listed) == 1 and not problems:
        return show(request, _item(listed[0], user), _packed(listed[0]))
    messages = [(it, _packed(it)) for it in listed]
    problem = sentences(problems)
    return render(request, "mailbox", counts=counts, messages=messages, user=user, problem=problem)


def pasted_item(request: Request, form: FormData) -> Item:
    """The message that a page carried in its form."""
    try:
        data = b64decode(forms.text(form, "pasted"))
    except ValueError:
        raise Gone from None
    if len(data) <= IDENTITY_BYTES:
        raise Gone
    user = _known_user(request, forms.text(form, "user"))
    summary = context_of(request).guarded(examining.summary, data[IDENTITY_BYTES:], user)
    return _item(summary._replace(identity=data[:IDENTITY_BYTES]), user)


def _known_user(request: Request, given: str) -> str:
    """A slip in a name must not make a new user."""
    shared = context_of(request).shared
    user = shared.for_user(given).user if given.strip() else ""
    if user and user not in known_users(shared):
        raise InputError(f"there is no user {user}; the Users page lists them all")
    return user or ""


def _judge_all(
    request: Request, name: str, data: bytes, user: str
) -> tuple[Counter[str], list[Summary], list[str]]:
    """How many had each verdict, the first messages, and what could not be read."""
    counts: Counter[str] = Counter()
    listed: list[Summary] = []
    problems = []
    try:
        for number, message in enumerate(read_upload(data, name), 1):
            try:
                summary = context_of(request).guarded(examining.summary, message, user)
            except UnavailableError as error:
                problems.append(f"message {number:,} was skipped: {describe(error)}")
                continue
            counts[summary.verdict.label] += 1
            if len(listed) < MOST_LISTED:
                listed.append(summary)
    except InputError as error:
        problems.append(f"{name or 'the text'}: {describe(error)}")
    return counts, listed, problems


def _item(summary: Summary, user: str) -> Item:
    item = Item(PASTED, 0, summary.sender, (summary.to,), summary.subject)
    item.users = (user,) if user else ()
    item.message, item.identity = summary.abridged, summary.identity
    return item


def _packed(summary: Summary) -> str:
    return b64encode(summary.identity + summary.abridged).decode()


ROUTES = [Route("/check", check_form), forms.form_route("/check", check)]
