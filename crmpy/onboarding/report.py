"""What `setup` found, in plain words and as plain data."""

from collections.abc import Iterator, Sequence
from math import ceil, floor
from typing import Any

from crmpy.accounts.roles import Role
from crmpy.onboarding import estimate
from crmpy.onboarding.estimate import AccuracyEstimate, Rate
from crmpy.onboarding.fates import Fate, FolderTally
from crmpy.onboarding.run import SetupResult
from crmpy.onboarding.suspects import Suspect

_MOST_LISTED = 25
_WIDEST_NAME = 36
_TAKEN_FOR = {
    Role.GOOD: "good mail",
    Role.ALL: "all mail",
    Role.JUNK: "spam",
    Role.SENT: "sent mail",
    Role.TRASH: "trash, left out",
    Role.UNSURE: "unsure, left out",
    Role.IGNORE: "left out",
}
_SUSPECT_HEADINGS = {
    "spam": "These look like spam, but lie among good mail",
    "good": "These look like good mail, but lie in Junk",
    "both": "These lie both in Junk and among good mail",
}


def as_data(result: SetupResult) -> dict[str, Any]:
    found = result.estimate
    return {
        "accounts": [
            {
                "account": source.name,
                "kind": source.kind,
                "folders": [_folder_data(it) for it in result.tallies if it.source is source],
            }
            for source in result.sources
        ],
        "learned": dict(zip(("spam", "ham"), result.learned, strict=True)),
        "misfiled": [suspect._asdict() for suspect in result.suspects],
        "estimate": found
        and {k: v._asdict() if isinstance(v, Rate) else v for k, v in found._asdict().items()},
        "too_little": _too_little(result),
    }


def _folder_data(tally: FolderTally) -> dict[str, Any]:
    return {
        "name": tally.folder.name,
        "role": Role.IGNORE if tally.is_doubted else tally.folder.role,
        "messages": {fate.name.lower(): count for fate, count in (+tally.fates).items()},
    }


def as_lines(result: SetupResult) -> Iterator[str]:
    """They hold text from mail: escape each before showing it."""
    for source in result.sources:
        yield f"{source.name}, {source.kind}:"
        tallies = [it for it in result.tallies if it.source is source]
        yield from _folder_lines(tallies)
        is_unknown = all(tally.folder.is_unknown for tally in tallies)
        needs_junk = source.can_be_watched or not (result.usable[0] or is_unknown)
        if needs_junk and not any(tally.folder.role == Role.JUNK for tally in tallies):
            yield "  No Junk folder was found here; --junk names one."
        yield ""
    for kind, heading in _SUSPECT_HEADINGS.items():
        if suspects := [it for it in result.suspects if it.looks_like == kind]:
            yield f"{heading}, so they were not learned:"
            yield from _suspect_lines(suspects)
            yield ""
    yield "Learned {:,} spam and {:,} good messages.".format(*result.learned)
    if result.estimate:
        yield from _estimate_lines(result.estimate, bool(result.suspects))
    else:
        yield str(_too_little(result))


def ending(too_young: str, command: str, file_spam: bool, has_account: bool) -> Iterator[str]:
    if too_young:
        yield f"Every verdict is unsure for now, from {too_young}."
    purpose = "file spam and learn" if file_spam else "learn"
    lacking = "" if has_account else ", name the live account"
    yield from ("", f"Next, to {purpose} from the mail that you move{lacking}:", f"  {command}")


def _folder_lines(tallies: Sequence[FolderTally]) -> Iterator[str]:
    width = min(max((len(tally.folder.name) for tally in tallies), default=0), _WIDEST_NAME)
    for tally in sorted(tallies, key=lambda it: (not it.folder.is_inbox, it.folder.name)):
        taken_for = _TAKEN_FOR[tally.folder.role]
        counts = ", ".join(f"{tally.fates[it]:,} {it}" for it in Fate if tally.fates[it])
        if tally.is_doubted:
            taken_for, counts = "left out", "much of it looks like spam; --good overrules this"
        elif tally.folder.is_unknown:
            counts = "nothing says what it holds: name it with --good or --junk"
        yield f"  {tally.folder.name:<{width}}  {taken_for:<16}  {counts}".rstrip()


def _suspect_lines(suspects: Sequence[Suspect]) -> Iterator[str]:
    for it in suspects[:_MOST_LISTED]:
        yield f"  {it.date:<10}  {it.folder}  {it.sender[:40]}  {it.subject[:60]}"
    if len(suspects) > _MOST_LISTED:
        yield f"  and {len(suspects) - _MOST_LISTED:,} more, which --json lists"


def _too_little(result: SetupResult) -> str | None:
    if result.estimate:
        return None
    short = [
        f"too little {name} ({count:,} of the {estimate.FEWEST} needed)"
        for name, count in zip(("spam", "good mail"), result.usable, strict=True)
        if count < estimate.FEWEST
    ]
    return f"There is {' and '.join(short) or 'too little mail'} to say how well it will do."


def _estimate_lines(found: AccuracyEstimate, has_suspects: bool) -> Iterator[str]:
    yield ""
    yield (
        f"Tested on your newest {found.held_out_spam:,} spam and {found.held_out_good:,} good "
        "messages, each before it was learned:"
    )
    for name, rate in (
        ("spam caught", found.spam_caught),
        ("good mail lost to Junk", found.good_lost),
        ("spam marked unsure", found.spam_unsure),
        ("good mail marked unsure", found.good_unsure),
    ):
        low, high = floor(rate.low * 1000) / 1000, ceil(rate.high * 1000) / 1000
        yield f"  {name:<24}{rate.likely:>7.1%}   (between {low:.1%} and {high:.1%})"
    yield "Nine times in ten, the mail that comes next falls within such a range."
    if has_suspects:
        yield "The ranges allow for the mail listed above being in the right folder after all."
