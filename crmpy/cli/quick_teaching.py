"""`crmpy train` and `crmpy forget` without importing click, if their arguments are plainly right.

Anything else is left to the commands themselves, which say what is wrong.
"""

import os

from crmpy.cli.handover_client import hand_over
from crmpy.gateways.teaching_terms import TeachingRequest

_FLAGS = {"train": {"--spam", "--ham", "--attached"}, "forget": {"--attached", "--everywhere"}}


def run(verb: str, arguments: list[str]) -> int | None:
    """The exit code, or None if it did nothing."""
    if not (parsed := _parse(verb, arguments)):
        return None
    try:
        if hand_over(*parsed):
            return os.EX_OK
    except KeyboardInterrupt:
        return 130  # As a shell reports SIGINT.
    from crmpy.cli.exits import exit_code_of

    def teach_here() -> None:
        from crmpy.cli.teaching import teach

        teach(*parsed)

    return exit_code_of(teach_here) or os.EX_OK


def _parse(
    verb: str, arguments: list[str]
) -> tuple[TeachingRequest, str | None, tuple[str, ...]] | None:
    """The request, the database and the paths."""
    named, flags, paths = {}, set(), []
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in ("--db", "--user"):
            named[name] = value if equals else next(words, "")
        elif word in _FLAGS[verb]:
            flags.add(word)
        elif word.startswith("-") and word != "-":
            return None
        else:
            paths.append(word)
    user, everywhere = named.get("--user"), "--everywhere" in flags
    has_no_one_label = verb == "train" and len(flags & {"--spam", "--ham"}) != 1
    if has_no_one_label or (everywhere and user) or not all(named.values()):
        return None
    spam = "--spam" in flags if verb == "train" else None
    request = TeachingRequest(spam, user, "--attached" in flags, everywhere)
    return request, named.get("--db"), tuple(paths)
