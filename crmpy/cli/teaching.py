"""What `train` and `forget` share: finding the messages, and saying what came of them."""

from collections.abc import Iterable, Iterator

import click

from crmpy.batches import usable_cores
from crmpy.cli.progress import track
from crmpy.cli.reading import Skips
from crmpy.database.lesson import Lesson
from crmpy.database.location import has_ledger, user_directory
from crmpy.errors import printable
from crmpy.filter import Filter
from crmpy.mail.stores.mailboxes import Stored, list_files, read_file, read_stored

attached_option = click.option(
    "--attached", is_flag=True, help="Take the messages attached to each one, not the wrapper."
)


def _stored(paths: tuple[str, ...], spam: bool | None, skips: Skips) -> Iterator[Stored]:
    """Deleted mail is not learned, but it may have been, and so can be forgotten."""
    if spam is None:
        return read_stored(paths, skips)
    return (one for path in list_files(paths, skips) for one in read_file(path, skips, spam))


def lessons_from(
    paths: tuple[str, ...], spam: bool | None, attached: bool, skips: Skips
) -> Iterator[Lesson]:
    for stored in _stored(paths, spam, skips):
        if not attached:
            yield Lesson(stored.message, spam, former=stored.former)
            continue
        from crmpy.mail.mime.parts import attached_messages

        if not (inner := attached_messages(stored.message)):
            skips(stored.source, "no message is attached")
        yield from (Lesson(one, spam) for one in inner)


def submit_and_report(
    spam_filter: Filter, lessons: Iterable[Lesson], skips: Skips, paths: tuple[str, ...]
) -> None:
    outcomes = spam_filter.submit(track(lessons, "Training"), cores=usable_cores())
    spam_filter.close()
    if outcomes:
        _report(
            spam_filter, {**outcomes, "left out": skips.left_out.total(), "skipped": skips.count}
        )
    skips.finish(outcomes.total(), paths)


def _report(spam_filter: Filter, outcomes: dict[str, int]) -> None:
    counts = [f"{count:,} {outcome}" for outcome, count in outcomes.items() if count]
    directory = user_directory(spam_filter.directory, spam_filter.user)
    click.echo(f"{printable(directory)}: {', '.join(counts)}.")
    if has_ledger(directory):
        spam, ham, too_young = spam_filter.totals()
        click.echo(f"Totals: {spam:,} spam, {ham:,} ham.")
        if too_young:
            click.echo(f"Every verdict is unsure for now, from {too_young}.")
