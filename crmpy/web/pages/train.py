"""Training the shared model on uploaded mail."""

from collections import Counter
from collections.abc import Iterator

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.database.lesson import Lesson
from crmpy.errors import InputError, describe
from crmpy.mail.stores.uploads import read_upload
from crmpy.verdict import GOOD, SPAM
from crmpy.web import forms
from crmpy.web.context import context_of
from crmpy.web.notices import Notice
from crmpy.web.rendering import render
from crmpy.web.wording import sentences
from crmpy.wording import counted


def train_form(request: Request) -> Response:
    context = context_of(request)
    spam, ham, too_young = context.shared.totals()
    limit = context.options.max_size
    return render(request, "train", spam=spam, ham=ham, too_young=too_young, limit=limit)


def train(request: Request, form: FormData) -> Response:
    shared = context_of(request).shared.taught_by(None, own_layer=False)
    results, problems = [], []
    skipped: Counter[str] = Counter()

    def on_skip(_: str, why: str) -> None:
        skipped[why] += 1

    def lessons(label: str) -> Iterator[Lesson]:
        for name, data in forms.files(form, label):
            try:
                for message in read_upload(data, name, spam=label == SPAM, on_skip=on_skip):
                    yield Lesson(message, label == SPAM, source=name)
            except InputError as error:
                problems.append(f"{name}: {describe(error)}")

    for label, title in (GOOD, "Good mail"), (SPAM, "Spam"):
        if outcomes := shared.submit(lessons(label), on_skip=on_skip):
            counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
            results.append(f"{title}: {counts}.")
    problems += [f"left out {counted(count)}: {why}" for why, count in skipped.items()]
    if not (results or problems):
        problems.append("choose some files first")
    return forms.go_back(request, "/train", Notice(" ".join(results), sentences(problems)))


ROUTES = [Route("/train", train_form), forms.form_route("/train", train)]
