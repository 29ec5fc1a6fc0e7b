"""The site's users, and the links that open their own pages."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.errors import InputError
from crmpy.user_links import LINK_DAYS
from crmpy.users import describe_users, known_users, remove_user
from crmpy.web import forms
from crmpy.web.context import context_of, visitor_of
from crmpy.web.notices import Notice
from crmpy.web.rendering import render

PAGE = 25


def users(request: Request) -> Response:
    shared, wanted = context_of(request).shared, request.query_params.get("q", "")
    names = [name for name in known_users(shared) if wanted.strip().casefold() in name]
    page = min(forms.whole_number(request.query_params.get("page")), max(0, len(names) - 1) // PAGE)
    return render(
        request,
        "users",
        users=describe_users(shared, names[page * PAGE : (page + 1) * PAGE]),
        link_days=LINK_DAYS,
        words=wanted,
        page=page,
        more=(page + 1) * PAGE < len(names),
    )


def remove(request: Request, form: FormData) -> Response:
    removal = remove_user(context_of(request).shared, forms.text(form, "user"))
    return _back(request, form, Notice(str(removal)))


def make_link(request: Request, form: FormData) -> Response:
    context, name = context_of(request), forms.text(form, "user")
    if name not in known_users(context.shared):
        raise InputError(f"{name[:200]} is not a user here")
    link = context.links.url(context.options.public_url or str(request.base_url), name)
    text = f"This link opens the page of {name} for {LINK_DAYS} days."
    return _back(request, form, Notice(text, link=link))


def revoke(request: Request, form: FormData) -> Response:
    name = forms.text(form, "user")
    had_links = context_of(request).links.revoke(name)
    text = f"Revoked every link of {name}." if had_links else f"{name} has no links."
    return _back(request, form, Notice(text))


def revoke_own(request: Request, _: FormData) -> Response:
    context_of(request).links.revoke(visitor_of(request).user)
    text = "Your next digest will have a new one."
    del request.scope["crmpy.visitor"]  # So that the page offers no way back.
    return render(request, "failure", title="Your links are revoked", text=text)


def _back(request: Request, form: FormData, notice: Notice) -> Response:
    return forms.go_back(request, forms.text(form, "back") or "/users", notice)


ROUTES = [
    Route("/users", users),
    forms.form_route("/users/remove", remove),
    forms.form_route("/users/link", make_link),
    forms.form_route("/users/revoke", revoke),
]
USER_ROUTES = [forms.form_route("/revoke", revoke_own)]
