"""The Good, Spam, Release and Undo buttons."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from crmpy.errors import CrmpyError, InputError
from crmpy.verdict import GOOD, SPAM
from crmpy.web import forms
from crmpy.web.actions import Actions
from crmpy.web.context import context_of, visitor_of
from crmpy.web.items import PASTED, find_item
from crmpy.web.notices import ActionResult, Notice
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
    results: list[ActionResult] = []
    done: dict[str, list[ActionResult]] = {}
    for key in keys:
        results.append(result := ActionResult(key))
        try:
            is_pasted = key == PASTED and not user
            item = pasted_item(request, form) if is_pasted else find_item(context, key, user)
            result.key, result.name = item.key, quoted(item.subject)
            # Good mail must not stay in the quarantine, to be purged.
            if action == RELEASE or (action == GOOD and item.held):
                actions.release(item, result)
            else:
                actions.mark(item, action == SPAM, result)
            done.setdefault(RELEASE if result.released else action, []).append(result)
        except (CrmpyError, OSError) as error:
            result.problem = actions.cause(error)
    notice, back = _notice(results, done), forms.text(form, "back")
    # The page of a released message is gone.
    if back.startswith("/message/q") and RELEASE in done and notice.settled:
        back = "/" if user else "/review"
    return forms.go_back(request, back, notice)


def _notice(results: list[ActionResult], done: dict[str, list[ActionResult]]) -> Notice:
    """`done` has the results of the actions that succeeded, by action."""
    problems = [] if results else ["select some messages first"]
    for it in results:
        problems += [f"{it.name} is still held for {to}: {why}" for to, why in it.refused.items()]
        if it.problem:
            problems.append(f"{it.name}: {it.problem}" if it.name else it.problem)
    names = {action: listed([it.name for it in done[action]]) for action in done}
    return Notice(
        " ".join(_SENTENCES[action].format(names[action]) for action in done),
        sentences(problems),
        results=[it for it in results if it.changes or it.confirmed],
        settled={
            it.key: _ROW_WORDS[action] for action in done for it in done[action] if not it.refused
        },
    )


def undo(request: Request, form: FormData) -> Response:
    context, user = context_of(request), visitor_of(request).user
    back, actions = forms.text(form, "back"), Actions(context, user)
    if not (earlier := context.notices.find(user, forms.text(form, "notice"))):
        why = "That can no longer be undone: Undo lasts an hour, or until the server restarts."
        return forms.go_back(request, back, Notice(problem=why))
    undone: list[ActionResult] = []
    problems = []
    # Backwards, since two items may be copies of one message.
    for result in reversed(earlier.results):
        try:
            if result.undone:
                raise InputError("that is undone already")
            if context.notices.is_overruled(earlier, result):
                raise InputError("it has been marked again since")
            actions.undo(result)
            undone.insert(0, result)
        except (CrmpyError, OSError) as error:
            problems.append(f"{result.name} was left as it is: {actions.cause(error)}")
    notice = Notice(problem=sentences(problems))
    if undone:
        notice.text = f"Undone for {listed([it.name for it in undone])}."
        notice.focus = undone[0].key
    if any(change.before for it in undone for change in it.changes.values()):
        notice.text += " Earlier training stands."
    if any(it.released for it in earlier.results):
        notice.text += " Released mail stays delivered."
    return forms.go_back(request, back, notice)


ROUTES = USER_ROUTES = [forms.form_route("/mark", mark), forms.form_route("/undo", undo)]
