"""What `setup` found, in plain words and as plain data."""

from collections.abc import Iterator, Sequence
from math import ceil, floor
from typing import Any

from crmpy.accounts.roles import Role
from crmpy.onboarding import estimate
from crmpy.onboarding.estimate import Estimate, Rate
from crmpy.onboarding.gathering import Fate, FolderTally
from crmpy.onboarding.run import Outcome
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


def as_data(outcome: Outcome) -> dict[str, Any]:
    found = outcome.estimate
    return {
        "accounts": [
            {
                "account": source.name,
                "kind": source.kind,
                "folders": [_folder_data(it) for it in outcome.folders if it.source is source],
            }
            for source in outcome.sources
        ],
        "learned": dict(zip(("spam", "ham"), outcome.learned, strict=True)),
        "misfiled": [suspect._asdict() for suspect in outcome.suspects],
        "estimate": found
        and {k: v._asdict() if isinstance(v, Rate) else v for k, v in found._asdict().items()},
        "too_little": _too_little(outcome),
    }


def _folder_data(folder: FolderTally) -> dict[str, Any]:
    return {
        "name": folder.place.name,
        "role": Role.IGNORE if folder.is_doubted else folder.place.role,
        "messages": {fate.name.lower(): count for fate, count in (+folder.fates).items()},
    }


def as_lines(outcome: Outcome) -> Iterator[str]:
    """They hold text from mail: escape each before showing it."""
    for source in outcome.sources:
        yield f"{source.name}, {source.kind}:"
        folders = [it for it in outcome.folders if it.source is source]
        yield from _folder_lines(folders)
        needs_junk = source.can_be_watched or not outcome.usable[0]
        if needs_junk and not any(folder.place.role == Role.JUNK for folder in folders):
            yield "  No Junk folder was found here; --junk names one."
        yield ""
    for kind, heading in _SUSPECT_HEADINGS.items():
        if suspects := [it for it in outcome.suspects if it.looks_like == kind]:
            yield f"{heading}, so they were not learned:"
            yield from _suspect_lines(suspects)
            yield ""
    yield "Learned {:,} spam and {:,} good messages.".format(*outcome.learned)
    if outcome.estimate:
        yield from _estimate_lines(outcome.estimate, bool(outcome.suspects))
    else:
        yield str(_too_little(outcome))


def ending(too_young: str, command: str, file_spam: bool, has_account: bool) -> Iterator[str]:
    if too_young:
        yield f"Every verdict is unsure for now, from {too_young}."
    purpose = "file spam and learn" if file_spam else "learn"
    lacking = "" if has_account else ", name the live account"
    yield from ("", f"Next, to {purpose} from the mail that you move{lacking}:", f"  {command}")


def _folder_lines(folders: Sequence[FolderTally]) -> Iterator[str]:
    width = min(max((len(folder.place.name) for folder in folders), default=0), _WIDEST_NAME)
    for folder in sorted(folders, key=lambda it: (not it.place.is_inbox, it.place.name)):
        taken_for = _TAKEN_FOR[folder.place.role]
        counts = ", ".join(f"{folder.fates[it]:,} {it}" for it in Fate if folder.fates[it])
        if folder.is_doubted:
            taken_for, counts = "left out", "much of it looks like spam; --good overrules this"
        yield f"  {folder.place.name:<{width}}  {taken_for:<16}  {counts}".rstrip()


def _suspect_lines(suspects: Sequence[Suspect]) -> Iterator[str]:
    for it in suspects[:_MOST_LISTED]:
        yield f"  {it.date:<10}  {it.folder}  {it.sender[:40]}  {it.subject[:60]}"
    if len(suspects) > _MOST_LISTED:
        yield f"  and {len(suspects) - _MOST_LISTED:,} more, which --json lists"


def _too_little(outcome: Outcome) -> str | None:
    if outcome.estimate:
        return None
    short = [
        f"too little {name} ({count:,} of the {estimate.FEWEST} needed)"
        for name, count in zip(("spam", "good mail"), outcome.usable, strict=True)
        if count < estimate.FEWEST
    ]
    return f"There is {' and '.join(short) or 'too little mail'} to say how well it will do."


def _estimate_lines(found: Estimate, has_suspects: bool) -> Iterator[str]:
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
