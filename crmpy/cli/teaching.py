"""What `train` and `forget` do once their arguments are read. It needs no click."""

from collections.abc import Iterable

from crmpy.batches import usable_cores
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.database.lesson import Lesson
from crmpy.filter import Filter
from crmpy.gateways.teaching import forget, lessons_from, train
from crmpy.gateways.teaching_terms import TeachingReply, TeachingRequest
from crmpy.mail.stores.mailboxes import list_files, read_file, read_stored


def teach(request: TeachingRequest, db: str | None, paths: tuple[str, ...]) -> None:
    skips = Skips()
    if request.spam is None:
        # Deleted mail is read too: it is not learned, but it may have been.
        lessons = lessons_from(read_stored(paths, skips), request, skips)
        with Filter.open(db, create=False) as shared:
            reply = forget(shared, track(lessons, "Forgetting"), request)
    else:
        files = list_files(paths, skips)
        mail = (one for path in files for one in read_file(path, skips, request.spam))
        reply = _train(db, request.user, lessons_from(mail, request, skips), skips)
    _report(reply, skips, paths)


def teach_corpus(corpus: str, db: str | None, user: str | None) -> None:
    from crmpy.lab.corpus import read_corpus

    skips = Skips()
    lessons = (Lesson(it.message, it.spam) for it in read_corpus(corpus, skips).readable(skips))
    _report(_train(db, user, lessons, skips), skips, (corpus,))


def _train(
    db: str | None, user: str | None, lessons: Iterable[Lesson], skips: Skips
) -> TeachingReply:
    with Filter.open(db, user) as chosen:
        return train(chosen, track(lessons, "Training"), usable_cores(), skips)


def _report(reply: TeachingReply, skips: Skips, paths: tuple[str, ...]) -> None:
    """Call it last: it raises if a file could not be read, or if there was no mail."""
    print(reply.text(skips.left_out.total(), skips.count), end="", flush=True)
    skips.finish(sum(reply.outcomes.values()), paths)
