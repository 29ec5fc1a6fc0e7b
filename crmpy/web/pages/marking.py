"""The Good, Spam, Release and Undo buttons."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from crmpy.errors import CrmpyError, InputError
from crmpy.verdict import GOOD, SPAM
from crmpy.web import forms
from crmpy.web.actions import Actions
from crmpy.web.context import context_of, visitor_of
from crmpy.web.items import PASTED, Item, find_item
from crmpy.web.notices import Decision, Notice
from crmpy.web.pages.check import pasted_item
from crmpy.web.wording import listed, quoted, sentences

RELEASE = "release"
MOST_AT_ONCE = 100
_SENTENCES = {GOOD: "Marked {} as good.", SPAM: "Marked {} as spam.", RELEASE: "Released {}."}
_ROW_WORDS = {GOOD: "Marked good", SPAM: "Marked spam", RELEASE: "Released"}


def mark(request: Request, form: FormData) -> Response:
    """`do` is an action and an item's key, or else an action for the items that are ticked."""
    context, user = context_of(request), visitor_of(request).user
    action, _, one = forms.text(form, "do").partition(":")
    keys = [one] if one else list(dict.fromkeys(map(str, form.getlist("item"))))
    if action not in _SENTENCES or len(keys) > MOST_AT_ONCE:
        raise InputError("the form does not say what to do")
    actions = Actions(context, user, trains_shared=bool(forms.text(form, "shared")))
    notice, problems = Notice(), [] if keys else ["select some messages first"]
    names: dict[str, list[str]] = {}
    for key in keys:
        decision = Decision(key, "")
        try:
            item = (
                pasted_item(request, form)
                if key == PASTED and not user
                else find_item(context, key, user)
            )
            decision = Decision(item.key, quoted(item.subject))
            # Good mail must not stay in the quarantine, to be purged.
            done = RELEASE if item.held and action == GOOD else action
            if _act(actions, done, item, decision, problems):
                notice.settled[item.key] = _ROW_WORDS[done]
            names.setdefault(done, []).append(decision.name)
        except (CrmpyError, OSError) as error:
            decision.problem = actions.cause(error)
        if decision.problem:
            problems.append(f"{decision.name}: {decision.problem}".removeprefix(": "))
        if decision.changes or decision.confirmed:
            notice.decisions.append(decision)
    notice.text = " ".join(_SENTENCES[it].format(listed(names[it])) for it in names)
    notice.problem = sentences(problems)
    back = forms.text(form, "back")
    if back.startswith("/message/q") and RELEASE in names and notice.settled:
        back = "/" if user else "/review"
    return forms.go_back(request, back, notice)


def _act(
    actions: Actions, action: str, item: Item, decision: Decision, problems: list[str]
) -> bool:
    """Whether the message needs no more review."""
    if action != RELEASE:
        actions.mark(item, action == SPAM, decision)
        return True
    refused = actions.release(item, decision)
    problems += [f"{decision.name} is still held for {to}: {why}" for to, why in refused.items()]
    return not refused


def undo(request: Request, form: FormData) -> Response:
    context, user = context_of(request), visitor_of(request).user
    back, actions = forms.text(form, "back"), Actions(context, user)
    if not (earlier := context.notices.find(user, forms.text(form, "notice"))):
        why = "That can no longer be undone: Undo lasts an hour, or until the server restarts."
        return forms.go_back(request, back, Notice(problem=why))
    undone: list[Decision] = []
    problems = []
    # Backwards, since two items may be copies of one message.
    for decision in reversed(earlier.decisions):
        try:
            if decision.undone:
                raise InputError("that is undone already")
            if context.notices.is_overruled(earlier, decision):
                raise InputError("it has been marked again since")
            actions.undo(decision)
            undone.insert(0, decision)
        except (CrmpyError, OSError) as error:
            problems.append(f"{decision.name} was left as it is: {actions.cause(error)}")
    notice = Notice(problem=sentences(problems))
    if undone:
        notice.text, notice.focus = (
            f"Undone for {listed([it.name for it in undone])}.",
            undone[0].key,
        )
    if any(change.before for it in undone for change in it.changes.values()):
        notice.text += " Earlier training stands."
    if any(it.released for it in earlier.decisions):
        notice.text += " Released mail stays delivered."
    return forms.go_back(request, back, notice)


ROUTES = USER_ROUTES = [forms.form_route("/mark", mark), forms.form_route("/undo", undo)]
