"""mailfilter.crm: the older filter, with its own headers and its white and black lists.

Most runs meet neither a list nor a mailed command, so those are imported at need.
"""

from __future__ import annotations

import os

from crmpy.crm114.programs import edits
from crmpy.crm114.programs.backends import open_backend
from crmpy.crm114.programs.cache import MARK, Cache
from crmpy.crm114.programs.guard import judged_or_unsure
from crmpy.crm114.programs.installation import CRM_VERSION, Installation
from crmpy.errors import InputError
from crmpy.mail.splice import STATUS_HEADER, with_headers, without_verdict
from crmpy.verdict import GOOD, RULE_PR, SPAM, UNSURE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.crm114.programs.backends import Backend

_STATUS = {
    GOOD: b"Good  ( pR: %b )",
    SPAM: b"SPAM  ( pR: %b )",
    UNSURE: b"UNSURE (%b) This message is 'unsure'; please train it! ",
}
_FILE_FLAGS = ("nonspamcss", "spamcss")


class _Decision:
    """A label, its pR as printed, and the account of it that add_verbose_stats puts in the body."""

    def __init__(self, label: str, pr: bytes, account: bytes, listed: bool) -> None:
        self.label = label
        self.pr = pr
        self.account = account
        self.listed = listed


def run(installation: Installation, message: bytes) -> tuple[bytes, int]:
    """What to print, and the exit code."""
    config, flags = installation.config, installation.flags
    installation.refuse_forwarding()
    for name in ("automatic_training", "inoculations_enabled"):
        if config.is_on(name):
            raise config.refusal(name, "is not supported: set it to /no/")
    if "attachment" in config.text("add_extra_stuff"):
        raise config.refusal("add_extra_stuff", "is not supported: set it to /text/ or /no/")
    installation.log("allmail.txt" * config.is_on("log_to_allmail.txt"), message)
    accepted = installation.exit_code("accepted_mail")
    if "learnspam" in flags or "learnnonspam" in flags:
        return _learn(installation, message, message, "learnspam" in flags, set(flags)), accepted
    if "learnfile" in flags:
        return _learn_file(installation, message, message, flags["learnfile"]), accepted
    opening = b"" if "stats_only" in flags else installation.command_opening(message)
    if opening and (answer := _obey(installation, message, opening)):
        return answer, accepted
    return _judge(installation, message)


def _judge(installation: Installation, message: bytes) -> tuple[bytes, int]:
    backend = open_backend(installation, _FILE_FLAGS)

    def judge() -> tuple[bytes, int]:
        decision = _by_lists(installation, message) or _by_score(installation, backend, message)
        name = _keep(installation, message, decision)
        has_extra = "text" in installation.config.text("add_extra_stuff")
        extra = backend.training_text(message) if has_extra else b""
        return _output(installation, message, decision, name, extra)

    def unsure(header: bytes) -> tuple[bytes, int]:
        return _output(installation, header, _Decision(UNSURE, b"0.0000", b"", False), "", b"")

    return judged_or_unsure(message, judge, unsure, installation.line.prints_message)


def _keep(installation: Installation, message: bytes, decision: _Decision) -> str:
    """Put the message in the cache and the logs, and give its name in the cache."""
    spam = decision.label == SPAM
    if spam and installation.config.is_on("log_rejections"):
        installation.log(f"rejected_by_{'blacklist' if decision.listed else 'css'}.txt", message)
    cache = Cache(
        "" if "stats_only" in installation.flags else installation.config.text("text_cache")
    )
    name = cache.store(message, MARK)
    cache.file_under("prob_spam" if spam else "prob_good", name, message)
    return name


def _output(
    installation: Installation, message: bytes, decision: _Decision, name: str, extra: bytes
) -> tuple[bytes, int]:
    config, spam = installation.config, decision.label == SPAM
    code = installation.exit_code("rejected_mail" if spam else "accepted_mail")
    if "stats_only" in installation.flags:
        return decision.pr + b" \n", code
    output = without_verdict(message)
    if config.is_on("add_headers"):
        version = f"X-CRM114-Version: {CRM_VERSION} MF-35EB8B9A ".encode()
        fields = [
            version if spam else b"%b[pR: %b]" % (version, decision.pr),
            b"X-CRM114-CacheID: %b " % name.encode(),
            b"%b: %b" % (STATUS_HEADER, _STATUS[decision.label] % decision.pr),
        ]
        output = with_headers(output, fields)
    if spam:
        output = edits.with_tag(output, installation.setting("spam_flag_subject_string"), b"(none)")
    if decision.account.startswith(b"Whitelisted"):
        output = edits.with_postscript(output, b"\n\n ** CRM114 " + decision.account)
    if decision.account and config.is_on("add_verbose_stats"):
        if spam:
            output = edits.with_preface(output, b" ** REJECT: CRM114 %b \n " % decision.account)
        else:
            output = edits.with_postscript(
                output, b" \n ** ACCEPT: CRM114 %b \n" % decision.account
            )
    if extra:
        extra = b"-=-Extra Stuff-=-\n\n%b%b -0-0-0- \n" % (b">" if spam else b"  ", extra)
        output = edits.with_postscript(output, extra)
    return output, code


def _by_lists(installation: Installation, message: bytes) -> _Decision | None:
    for name, sign in (("priolist.mfp", b""), ("whitelist.mfp", b"+"), ("blacklist.mfp", b"-")):
        if rules := installation.rules(name):
            from crmpy.mailfilter.priority import first_match

            if found := first_match(message, rules, name, sign):
                good, matched = found
                account = b"%b%b by: %b **%b\n" % (
                    b"" if sign else b"Priority ",
                    b"Whitelisted" if good else b"Blacklisted",
                    matched,
                    b" " * (sign == b"-"),
                )
                pr = b"%.2f " % (RULE_PR if good else -RULE_PR)
                return _Decision(GOOD if good else SPAM, pr, account, listed=True)
    return None


def _by_score(installation: Installation, backend: Backend, message: bytes) -> _Decision:
    verdict, statistics = backend.filter_verdict(message)
    outcome = b"FAIL" if verdict.label == SPAM else b"PASS"
    account = b"%b %b Matcher ** \n%b" % (outcome, installation.setting("clf"), statistics)
    return _Decision(verdict.label, b"%.4f" % verdict.pr, statistics and account, listed=False)


def _obey(installation: Installation, message: bytes, opening: bytes) -> bytes | None:
    from crmpy.crm114.programs.mail_commands import LABELS, add_to_list, find_command

    if not (command := find_command(message, opening)):
        return None
    if command.verb in (b"whitelist", b"blacklist"):
        add_to_list(installation, f"{command.verb.decode()}.mfp", command.argument)
        receipt = b"*** %b *** \n%b command executed! \n" % (command.line, command.verb.title())
        rest = message[command.start + len(command.line) :]
        return without_verdict(message[: command.start] + receipt + rest)
    message = without_verdict(message)
    if command.verb in LABELS:
        options = set(os.fsdecode(command.argument).split())
        return _learn(installation, message, command.text, LABELS[command.verb], options)
    if command.verb == b"learn":
        name = os.fsdecode(command.argument)
        if not name.replace("-", "").replace("_", "").isalnum():
            raise InputError(f"the command to learn into {name!r} needs a plain name")
        return _learn_file(installation, message, command.text, name)
    return None


def _learn(
    installation: Installation, message: bytes, text: bytes, spam: bool, options: set[str]
) -> bytes:
    if not text.strip():
        raise InputError("there is no message to learn")
    backend = open_backend(installation, _FILE_FLAGS)
    force = "force" in options
    needed = backend.learn_if_needed(text, spam, force, refute="unlearn" in options)
    word = b"SPAM" if spam else b"NONSPAM"
    status = b"Good (Spam Learn)" if spam else b"Good (Learn)"
    if not needed and not force:
        action = b"LEARN AS %b UNNECESSARY- ALREADY CLASSIFIED CORRECTLY - NO ACTION TAKEN" % word
        return edits.with_action(message, action, status if spam else b"")
    log_name = f"{word.decode().lower()}text.txt"
    installation.log(log_name, b"\n\n", text, b" \n" if spam else b"\n")
    return edits.with_action(message, b"LEARNED " + word + b" (FORCED)" * (not needed), status)


def _learn_file(installation: Installation, message: bytes, text: bytes, name: str) -> bytes:
    backend = open_backend(installation, _FILE_FLAGS)
    backend.learn_into(name, text, refute="unlearn" in installation.flags)
    installation.log(f"{name}text.txt", backend.training_text(text))
    return edits.with_action(message, b"LEARNED " + os.fsencode(name), b"Good (Learn)")
