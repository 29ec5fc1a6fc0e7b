"""The users who have training of their own."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.users import describe_users
from crmpy.web import forms
from crmpy.web.context import context_of
from crmpy.web.notices import Notice, go_back
from crmpy.web.rendering import render

PAGE = 25


def users(request: Request) -> Response:
    shared, wanted = context_of(request).shared, request.query_params.get("q", "")
    everyone = shared.users()
    names = [name for name in everyone if wanted.strip().casefold() in name]
    page = min(forms.whole_number(request.query_params.get("page")), max(0, len(names) - 1) // PAGE)
    return render(
        request,
        "users",
        users=describe_users(shared, names[page * PAGE : (page + 1) * PAGE]),
        searchable=len(everyone) > PAGE,
        words=wanted,
        page=page,
        more=(page + 1) * PAGE < len(names),
    )


def remove(request: Request, form: FormData) -> Response:
    name = forms.text(form, "user")
    if context_of(request).shared.remove_user(name):
        return go_back(request, "/users", Notice(f"Removed {name}."))
    return go_back(request, "/users", Notice(problem=f"{name} is not a user here."))


ROUTES = [Route("/users", users), forms.form_route("/users/remove", remove)]
