"""mailreaver.crm: judge or learn one message, keeping its original in the cache.

Most runs only judge new mail, so what the others need is imported where they branch off.
"""

from __future__ import annotations

import os

from crmpy.crm114.programs import edits
from crmpy.crm114.programs.backends import open_backend
from crmpy.crm114.programs.cache import MARK, Cache, claimed_id
from crmpy.crm114.programs.guard import judged_or_unsure
from crmpy.crm114.programs.installation import CRM_VERSION, Installation, warn
from crmpy.errors import InputError
from crmpy.mail.splice import STATUS_HEADER, status_value, with_headers, without_verdict
from crmpy.verdict import GOOD, RULE_PR, SPAM, UNSURE, Verdict, unscored

_OUTCOMES = {GOOD: "accepted_mail", SPAM: "rejected_mail", UNSURE: "unsure_mail"}


def run(installation: Installation, message: bytes) -> tuple[bytes, int]:
    """What to print, and the exit code."""
    config, flags = installation.config, installation.flags
    installation.refuse_forwarding()
    separator = installation.setting("mail_separator")
    installation.log("allmail.txt" * config.is_on("log_to_allmail.txt"), separator, message)
    installation.log(config.text("log_all_mail_to_file"), separator, message)
    accepted = installation.exit_code(_OUTCOMES[GOOD])
    if "spam" in flags or "good" in flags:
        claim = claimed_id(message) or _cache(installation).forwarded_id(message)
        return _learn(installation, message, message, claim, "spam" in flags), accepted
    # A caller that asks for a score gets one, whatever the message asks for.
    opening = b"" if "stats_only" in flags else installation.command_opening(message)
    if opening and (answer := _obey(installation, message, opening)):
        return answer, accepted
    return _judge(installation, message)


def _obey(installation: Installation, message: bytes, opening: bytes) -> bytes | None:
    from crmpy.crm114.programs import mail_commands

    if not (command := mail_commands.find_command(message, opening)):
        return None
    message = without_verdict(message)
    if (spam := mail_commands.LABELS.get(command.verb)) is not None:
        claim = _cache(installation).forwarded_id(command.text)
        return _learn(installation, message, command.text, claim, spam)
    if command.verb in mail_commands.PRIORITY_VERBS:
        done = mail_commands.change_priorities(installation, command)
        return with_headers(message, [b"X-CRM114-Success: " + done])
    return None


def _cache(installation: Installation) -> Cache:
    return Cache(installation.config.text("text_cache"))


def _cache_for_new_mail(installation: Installation) -> Cache:
    return Cache("") if "dontstore" in installation.flags else _cache(installation)


def _judge(installation: Installation, message: bytes) -> tuple[bytes, int]:
    backend = open_backend(installation)

    def judge() -> tuple[bytes, int]:
        verdict = backend.reaver_verdict(message)
        name = "" if "stats_only" in installation.flags else _keep(installation, message, verdict)
        return _output(installation, message, verdict, name)

    def unsure(header: bytes) -> tuple[bytes, int]:
        return _output(installation, header, unscored(), "")

    return judged_or_unsure(message, judge, unsure, installation.line.prints_message)


def _keep(installation: Installation, message: bytes, verdict: Verdict) -> str:
    """Put the message in the cache and the logs, and give its name in the cache."""
    cache = _cache_for_new_mail(installation)
    name = _existing_name(cache, message) or cache.store(message)
    if verdict.label != UNSURE:
        cache.file_under(f"prob_{verdict.label}", name, message)
    if verdict.label == SPAM:
        log_name = installation.config.text("log_rejections_to_file")
        installation.log(log_name, installation.setting("mail_separator"), message)
        installation.log("rejected_by_blacklist.txt" * (verdict.pr == -RULE_PR), message)
    return name


def _output(
    installation: Installation, message: bytes, verdict: Verdict, name: str
) -> tuple[bytes, int]:
    if "stats_only" in installation.flags:
        return b"%6.2f " % verdict.pr, os.EX_OK
    code = installation.exit_code(_OUTCOMES[verdict.label])
    cache_id = (MARK + name.removeprefix(MARK)).encode()
    fields = _fields(verdict, cache_id) if installation.config.is_on("add_headers") else []
    if "report_only" in installation.flags:
        return b"".join(field + b"\n" for field in fields), code
    tag = installation.setting(f"{verdict.label}_flag_subject_string")
    message = edits.with_tag(without_verdict(message), tag)
    if fields:
        message = with_headers(edits.with_id_comment(message, cache_id), fields)
    return message, code


def _existing_name(cache: Cache, message: bytes) -> str:
    """Its name in the cache, if it has been here before. A sender cannot borrow another's."""
    if not (found := cache.find(claimed_id(message))):
        return ""
    from crmpy.mail.identity.digest import identity

    return found[0] if identity(found[1]) == identity(message) else ""


def _fields(verdict: Verdict, cache_id: bytes) -> list[bytes]:
    fields = [
        f"X-CRM114-Version: {CRM_VERSION} MR-27CA1CFB ".encode(),
        b"X-CRM114-CacheID: %b " % cache_id,
        b"%b: %b" % (STATUS_HEADER, status_value(verdict)),
    ]
    if verdict.label == UNSURE:
        fields.append(b"X-CRM114-Notice: Please train this message. ")
    return fields


def _learn(
    installation: Installation, message: bytes, text: bytes, claim: str, spam: bool
) -> bytes:
    """Learn the original that `claim` names or, with no claim, `text`. Confirm it in `message`."""
    from crmpy.crm114.programs.trainer_run import train_one

    backend = open_backend(installation)
    cache = _cache(installation)
    if found := cache.find(claim):
        name, text = found
    elif claim:
        problem = f"nothing was learned: the cache has no text {claim[:80]!r}"
        warn(InputError(problem))
        return edits.with_preface(message, b"\n-----\n  %b\n\n" % ascii(problem)[1:-1].encode())
    elif not text.strip():
        raise InputError("there is no message to learn")
    else:
        name = _cache_for_new_mail(installation).store(text)
    label = SPAM if spam else GOOD
    folder = f"known_{label}"
    report = train_one(installation, backend, cache.path(folder, name), text, spam)
    cache.relabel(folder, name, text)

    message = edits.with_action(message, b"LEARNED AND CACHED " + label.upper().encode())
    message = edits.with_tag(message, installation.setting("confirm_flag_subject_string"))
    if installation.config.is_on("add_mailtrainer_report"):
        message = edits.with_preface(message, b" -------\n %b\n ------ \n" % os.fsencode(report))
    return message
