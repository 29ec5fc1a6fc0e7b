"""Allow and deny rules. They live in crmpy.toml."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.database.configuration import read_table
from crmpy.errors import InputError, describe
from crmpy.web import forms
from crmpy.web.context import context_of
from crmpy.web.notices import Notice, go_back
from crmpy.web.rendering import render

KINDS = ("allow", "deny")


def rules(request: Request) -> Response:
    # From the file, since a filter takes a moment to notice an edit.
    table = read_table(context_of(request).shared.directory)
    return render(request, "rules", rules={kind: table.get(kind, []) for kind in KINDS})


def change(request: Request, form: FormData) -> Response:
    shared, kind = context_of(request).shared, forms.text(form, "kind")
    if kind not in KINDS:
        raise InputError("a rule must allow or deny")
    try:
        if rule := forms.text(form, "remove"):
            shared.remove_rule(kind, rule)
            notice = Notice(f"Removed the rule to {kind} {rule}.")
        else:
            added = shared.add_rule(kind, rule := forms.text(form, "rule").strip())
            notice = Notice(
                f"{'Added a' if added else 'There is already a'} rule to {kind} {rule}."
            )
    except InputError as error:
        notice = Notice(problem=describe(error))
    return go_back(request, forms.text(form, "back") or "/rules", notice)


ROUTES = [Route("/rules", rules), forms.form_route("/rules", change)]
