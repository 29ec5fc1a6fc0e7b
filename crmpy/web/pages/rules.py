"""Allow and deny rules: the site's, or on a user's page their own."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.errors import InputError, describe
from crmpy.filter import Filter
from crmpy.mail.rule_lists import faults
from crmpy.web import forms
from crmpy.web.context import context_of, visitor_of
from crmpy.web.notices import Notice
from crmpy.web.rendering import render
from crmpy.web.wording import sentence


def _owner(request: Request) -> Filter:
    shared, user = context_of(request).shared, visitor_of(request).user
    return shared.for_user(user) if user else shared


def rules(request: Request) -> Response:
    lists = _owner(request).rules()
    why = {(kind, rule): sentence(fault) for kind, rule, fault in faults(lists)}
    shown = {kind: [(rule, why.get((kind, rule))) for rule in lists[kind]] for kind in lists}
    return render(request, "rules", rules=shown)


def change(request: Request, form: FormData) -> Response:
    owner, kind = _owner(request), forms.text(form, "kind")
    try:
        if not (rule := forms.text(form, "remove")):
            notice = Notice(str(owner.add_rule(kind, forms.text(form, "rule"))))
        elif owner.remove_rule(kind, rule):
            notice = Notice(f"Removed the rule to {kind} {rule}.")
        else:
            notice = Notice(problem=f"There is no rule to {kind} {rule[:200]}.")
    except InputError as error:
        notice = Notice(problem=sentence(describe(error)))
    return forms.go_back(request, forms.text(form, "back") or "/rules", notice)


ROUTES = USER_ROUTES = [Route("/rules", rules), forms.form_route("/rules", change)]
