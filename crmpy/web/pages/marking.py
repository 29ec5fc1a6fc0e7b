"""Marking mail as good or spam, releasing it, and undoing the training that either did."""

from base64 import b64decode
from contextlib import suppress

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from crmpy.database.lesson import Lesson
from crmpy.errors import CrmpyError, InputError, describe
from crmpy.quarantine.held import NotHeld
from crmpy.quarantine.release import release
from crmpy.verdict import GOOD, SPAM
from crmpy.web import forms
from crmpy.web.context import Context, context_of
from crmpy.web.items import Gone, Item, find_item
from crmpy.web.notices import Notice, Step, counted, go_back, read_notice

RELEASE = "release"
IDENTITY_BYTES = 16
_DONE = {GOOD: "Marked {} as good.", SPAM: "Marked {} as spam.", RELEASE: "Released {}."}


def mark(request: Request, form: FormData) -> Response:
    """`do` is an action and an item's key, or else an action for the items that are ticked."""
    context = context_of(request)
    action, _, one = forms.text(form, "do").partition(":")
    if action not in _DONE:
        raise InputError("the form does not say what to do")
    keys = [one] if one else list(dict.fromkeys(map(str, form.getlist("item"))))
    notice, problems = Notice(), [] if keys else ["Select some messages first."]
    done = 0
    for key in keys:
        try:
            item = _pasted(form) if key == "pasted" else find_item(context, key)
            if action == RELEASE:
                problems += _release(context, item, notice.undo)
            else:
                _train(context, item, action == SPAM, notice.undo)
            done += 1
        except NotHeld:
            problems.append(str(Gone()))
        except (CrmpyError, OSError) as error:
            problems.append(describe(error))
    notice.text = _DONE[action].format(counted(done)) if done else ""
    notice.problem = " ".join(map(_sentence, list(dict.fromkeys(problems))[:3]))
    back = forms.text(form, "back")
    if action == RELEASE and back.startswith("/message/q") and not _is_there(context, one):
        back = "/review"
    return go_back(request, back, notice)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:400].removesuffix(".") + "."


def _is_there(context: Context, key: str) -> bool:
    return any(f"q{held.id}" == key for held in context.held())


def _pasted(form: FormData) -> Item:
    try:
        data, user = b64decode(forms.text(form, "pasted")), forms.text(form, "user")
    except ValueError:
        raise Gone from None
    text, identity = data[IDENTITY_BYTES:], data[:IDENTITY_BYTES]
    return Item("pasted", users=(user,) if user else (), text=text, identity=identity)


def _train(context: Context, item: Item, spam: bool, steps: list[Step]) -> None:
    lesson = item.lesson(spam)
    for layer in item.layers(context):
        before = layer.label_of(lesson.identity)
        layer.submit([lesson])
        steps.append((item.key, layer.user, lesson.identity.hex(), before))
    if item.held and context.quarantine:
        context.quarantine.confirm(item.held.id, spam)


def _release(context: Context, item: Item, steps: list[Step]) -> list[str]:
    """Gives what went wrong although someone got the message."""
    if not (item.held and context.site):
        raise InputError("only mail that is in the quarantine can be released")
    done = release(context.shared, context.site, item.held.id)
    steps += [(item.key, user, done.identity.hex(), was) for user, was in done.trained.items()]
    problems = [f"it is still held for {to}: {reply}" for to, reply in done.refused.items()]
    if done.training_problem:
        problems.append(f"it was not trained: {done.training_problem}")
    return problems


def undo(request: Request, form: FormData) -> Response:
    context = context_of(request)
    if not (earlier := read_notice(request, forms.text(form, "notice"))):
        raise InputError("the form does not say what to undo")
    notice = Notice("The training is undone.")
    # Backwards, since two items may be one message.
    for step in reversed(earlier.undo):
        if not _take_back(context, *step):
            notice = Notice(problem="Some training stands, as its text is no longer held.")
    if earlier.text.startswith("Released"):
        notice.text += " Released mail stays delivered."
    return go_back(request, forms.text(form, "back"), notice)


def _take_back(
    context: Context, key: str, user: str | None, identity_hex: str, before: bool | None
) -> bool:
    layer = context.shared.for_user(user) if user else context.shared
    identity = bytes.fromhex(identity_hex)
    text = layer.trained_text(identity)
    with suppress(Gone, NotHeld):
        item = find_item(context, key)
        text = text or (item.text and item.lesson(None).message)
        if item.held and context.quarantine:
            context.quarantine.confirm(item.held.id, bool(before))
    if text:
        layer.submit([Lesson(text, before, identity)], erase_history=False)
    return layer.label_of(identity) == before


ROUTES = [forms.form_route("/mark", mark), forms.form_route("/undo", undo)]
