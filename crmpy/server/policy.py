"""What is done with a message, given its verdicts and its envelope. Every protocol asks here."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from crmpy.history.outcomes import MAILBOX_GATEWAYS
from crmpy.quarantine.passes import Pass
from crmpy.server.options import ServerOptions
from crmpy.verdict import BY_USER_RULE, GOOD, SPAM, UNSURE, Verdict

_MILDNESS = {SPAM: 0, UNSURE: 1, GOOD: 2}


class Action(Enum):
    DELIVER = "deliver"
    HOLD = "hold"
    REJECT = "reject"


class Abilities(NamedTuple):
    tags_subject: bool = True
    rejects: bool = False
    holds: bool = False
    # Whether each recipient can be given a copy and a reply of their own.
    copy_for_each: bool = False


ABILITIES = {
    "lmtp": Abilities(rejects=True, holds=True, copy_for_each=True),
    "smtp": Abilities(rejects=True, holds=True),
    "milter": Abilities(rejects=True, holds=True),
    # Its client keeps the message, and has no way to be told to drop it.
    "http": Abilities(rejects=True),
    "spamd": Abilities(),
    # `crmpy filter` writes the same with a server as without one.
    "pipe": Abilities(tags_subject=False),
}


class Envelope(NamedTuple):
    """What a protocol knows of a message, besides its text."""

    gateway: str
    # None if the protocol does not say. A bounce's is empty.
    sender: str | None
    # For spamd and the pipe, the user who asks.
    recipients: Sequence[str]
    size: int
    # Whether its sender had logged in.
    authenticated: bool = False
    # False if there were more recipients than could be kept.
    complete: bool = True


class ExtraMarks(NamedTuple):
    """What is added to a message, besides X-CRM114-Status."""

    spam_headers: bool = False
    subject_tag: bytes = b""
    # That of a released message's pass, for the next filter on its way.
    pass_token: bytes = b""


class Disposition(NamedTuple):
    action: Action
    verdict: Verdict
    marks: ExtraMarks
    recipients: Sequence[str]


def decide(
    verdicts: Sequence[Verdict],
    envelope: Envelope,
    options: ServerOptions,
    spam_headers: bool = False,
    without_own_allow: Mapping[str, Verdict] | None = None,
) -> list[Disposition]:
    """A disposition for each group of recipients. There is a verdict for each, or one for none.

    `without_own_allow` has what recipients would have got, if their own allow rule decided.
    Without `copy_for_each` there is one disposition, or else one to deliver and then one to hold.
    """
    recipients = envelope.recipients
    marks = _marks(envelope, options, spam_headers)

    def disposition(verdict: Verdict, group: Sequence[str], may_reject: bool = True) -> Disposition:
        return Disposition(_action(verdict, envelope, options, may_reject), verdict, marks, group)

    if len(verdicts) == 1:
        return [disposition(verdicts[0], recipients)]
    pairs = list(zip(recipients, verdicts, strict=True))
    if ABILITIES[envelope.gateway].copy_for_each:
        return [disposition(verdict, group) for verdict, group in _by_verdict(pairs)]
    allowing = {name: verdict for name, verdict in pairs if is_own_allow(verdict)}
    if not allowing or allowing.keys() == set(recipients):
        return [disposition(_mildest(verdicts), recipients)]
    # One user's rule neither speaks for the others, nor loses that user the message.
    instead = without_own_allow or {}
    common = _mildest(instead.get(n, it) for n, it in pairs if n in instead or n not in allowing)
    for_others = disposition(common, [it for it in recipients if it not in allowing], False)
    if for_others.action is Action.DELIVER:
        return [for_others._replace(recipients=recipients)]
    return [disposition(_mildest(allowing.values()), list(allowing)), for_others]


def keeping_pass(disposition: Disposition, found: Pass, envelope: Envelope) -> Disposition:
    """A pass that is honoured stays on the message, until a mailbox's own filter has seen it."""
    if disposition.verdict != found.verdict or envelope.gateway in MAILBOX_GATEWAYS:
        return disposition
    return disposition._replace(marks=disposition.marks._replace(pass_token=found.token.encode()))


def is_own_allow(verdict: Verdict) -> bool:
    return verdict.decided_by == BY_USER_RULE and verdict.label == GOOD


def is_spared(envelope: Envelope, options: ServerOptions) -> bool:
    """A user's outgoing mail is not stopped, nor branded as spam for its recipients to junk."""
    return envelope.authenticated and not options.include_authenticated


def _action(
    verdict: Verdict, envelope: Envelope, options: ServerOptions, may_reject: bool
) -> Action:
    if verdict.label != SPAM or is_spared(envelope, options) or not envelope.complete:
        return Action.DELIVER
    can, limit = ABILITIES[envelope.gateway], options.reject_below
    if can.rejects and may_reject and limit is not None and verdict.pr < limit:
        return Action.REJECT
    # Of a larger message, the server may have kept only the start.
    if can.holds and options.quarantine and envelope.size <= options.max_size:
        return Action.HOLD
    return Action.DELIVER


def _marks(envelope: Envelope, options: ServerOptions, spam_headers: bool) -> ExtraMarks:
    if is_spared(envelope, options):
        return ExtraMarks()
    tag = options.subject_tag if ABILITIES[envelope.gateway].tags_subject else None
    return ExtraMarks(spam_headers, tag.encode() if tag else b"")


def _mildest(verdicts: Iterable[Verdict]) -> Verdict:
    """For recipients who must share one copy: nobody's mail is junked for another's sake."""
    return max(verdicts, key=lambda verdict: (_MILDNESS[verdict.label], verdict.pr))


def _by_verdict(pairs: Iterable[tuple[str, Verdict]]) -> Iterable[tuple[Verdict, list[str]]]:
    """Those whose header would read the same share a copy."""
    groups: dict[tuple[str, float], tuple[Verdict, list[str]]] = {}
    for name, verdict in pairs:
        groups.setdefault((verdict.label, round(verdict.pr, 2)), (verdict, []))[1].append(name)
    return groups.values()
