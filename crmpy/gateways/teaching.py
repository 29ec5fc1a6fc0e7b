"""The work of `crmpy train` and `crmpy forget`, which the command or a server's helper does."""

from collections import Counter
from collections.abc import Iterable, Iterator

from crmpy.batches import batches
from crmpy.database.lesson import Lesson
from crmpy.database.location import has_ledger, user_directory, user_name
from crmpy.filter import Filter
from crmpy.gateways.teaching_terms import TeachingReply, TeachingRequest
from crmpy.mail.stores.mailboxes import OnSkip, Stored
from crmpy.wording import counted

# Forgotten mail is kept in memory until its other copies have been looked for.
_FORGOTTEN_AT_ONCE = 5000, 64 << 20


def lessons_from(
    mail: Iterable[Stored], request: TeachingRequest, on_skip: OnSkip
) -> Iterator[Lesson]:
    for stored in mail:
        if not request.attached:
            yield Lesson(
                stored.message, request.spam, source=stored.source, v1_bytes=stored.v1_bytes
            )
            continue
        from crmpy.mail.mime.parts import attached_messages

        if not (inner := attached_messages(stored.message)):
            on_skip(stored.source, "no message is attached")
        yield from (Lesson(one, request.spam, source=stored.source) for one in inner)


def train(
    chosen: Filter, lessons: Iterable[Lesson], cores: int = 1, on_skip: OnSkip | None = None
) -> TeachingReply:
    return _reply(chosen, chosen.submit(lessons, cores=cores, on_skip=on_skip), [], [])


def forget(shared: Filter, lessons: Iterable[Lesson], request: TeachingRequest) -> TeachingReply:
    from crmpy.quarantine.remains import text_remains

    chosen, everywhere = shared, request.everywhere
    if request.user:
        # A layer may be older than the setting that made its name an alias.
        has_own = has_ledger(user_directory(shared.directory, user_name(request.user)))
        chosen = shared.for_user(request.user, exact=has_own)
    outcomes: Counter[str] = Counter()
    holders: dict[str | None, object] = {}
    remains: list[str] = []
    rows = 0
    for some in batches(lessons, lambda lesson: lesson.size, *_FORGOTTEN_AT_ONCE):
        done = chosen.forget_everywhere(some) if everywhere else chosen.submit(some)
        outcomes += done
        rows += done.erased_rows
        if not everywhere:
            holders |= chosen.holders(it for lesson in some for it in lesson.identities)
        remains += text_remains(chosen.directory, some)
    if rows:
        remains.insert(0, f"Erased {counted(rows, 'row')} from the history.")
    if everywhere:
        place = f"{chosen.directory}, with every layer"
        return TeachingReply(place, dict(outcomes), None, [], remains)
    return _reply(chosen, outcomes, [it for it in holders if it != chosen.user], remains)


def _reply(
    chosen: Filter, outcomes: Counter[str], holders: list[str | None], remains: list[str]
) -> TeachingReply:
    directory = user_directory(chosen.directory, chosen.user)
    totals = chosen.totals() if outcomes and has_ledger(directory) else None
    return TeachingReply(directory, dict(outcomes), totals, holders, remains)
