"""Dealing with each arrival in a folder: a move is learned, and a delivery is judged."""

from collections.abc import Mapping

from crmpy.accounts.roles import Role
from crmpy.verdict import SPAM
from crmpy.watch import moves
from crmpy.watch.filing import Filer
from crmpy.watch.filing_log import FilingLog
from crmpy.watch.guesses import Guesser
from crmpy.watch.moves import PAIRING_SECONDS, Changes, Copy, Move, Trust
from crmpy.watch.scan import AccountScan

# People rescue good mail from Junk a message or a thread at a time, and empty it by the dozen.
MOST_RESCUED_AT_ONCE = 5


def settle_arrivals(scan: AccountScan, filer: Filer, guesser: Guesser) -> None:
    survey = scan.survey
    FilingLog(scan.sql).settle_returns()
    trust = Trust(
        survey.surely_good,
        survey.main_folder(Role.TRASH) is not None,
        scan.index.leaving_junk(survey.now) > MOST_RESCUED_AT_ONCE,
    )
    for page in scan.index.unsettled(survey.now):
        idle: list[Move] = []
        to_learn: dict[Copy, Move] = {}
        to_judge: dict[Copy, Move] = {}
        new_in_junk: dict[Copy, Move] = {}
        for changes in page:
            is_delivery = not (changes.departures or changes.has_older_copy)
            for move in _moves(changes, trust, survey.now):
                is_new = is_delivery and not move.arrival.is_old
                if is_new and move.arrival.role == Role.GOOD and guesser.is_on:
                    move = move._replace(guess=False)
                if move.spam is not None:
                    to_learn[move.copy] = move
                elif is_delivery and filer.needs_verdict(move.arrival):
                    to_judge[move.copy] = move
                elif is_new and move.arrival.role == Role.JUNK and not changes.judged_spam:
                    new_in_junk[move.copy] = move
                else:
                    idle.append(move)
        _learn(scan, to_learn)
        scan.index.settle(idle)
        guesser.examine_junk(new_in_junk)
        filer.judge(to_judge)


def _moves(changes: Changes, trust: Trust, now: float) -> list[Move]:
    found = []
    for departure, arrival in moves.pair(changes, trust.surely_good):
        if departure:
            found.append(moves.interpret(changes, departure, arrival, trust))
        # Else it was copied, and is perhaps about to be deleted where it was.
        elif not changes.has_older_copy or now >= arrival.time + PAIRING_SECONDS:
            is_new = not (changes.departures or changes.has_older_copy or arrival.is_old)
            spam = moves.label_of_newcomer(arrival) if is_new else None
            found.append(Move(changes.fingerprint, arrival, None, arrival.role, spam))
    return found


def _learn(scan: AccountScan, wanted: Mapping[Copy, Move]) -> None:
    """A move is recorded as done only once its training is durable."""
    for messages in scan.survey.messages(wanted):
        ours = _filed_by_another_computer(scan, wanted, messages)
        scan.activity.count("left untrained, as the filter calls it spam already", len(ours))
        for spam, label in (False, "ham"), (True, "spam"):
            mail = {it: messages[it] for it in messages if wanted[it].spam is spam}
            taught = scan.filter.teach({it: mail[it] for it in mail if it not in ours}, spam)
            scan.activity.count(f"trained as {label}", len(taught))
        scan.index.settle([wanted[it] for it in messages])


def _filed_by_another_computer(
    scan: AccountScan, wanted: Mapping[Copy, Move], messages: Mapping[Copy, bytes]
) -> set[Copy]:
    """Those that may have been: gone to Junk unread, and spam by our own verdict.

    If the user moved one after all, little is lost, since the filter is right about it.
    """
    log = FilingLog(scan.sql)
    junked = [
        copy
        for copy in messages
        if wanted[copy].spam and not log.is_kept(copy.fingerprint)
        if not (left := wanted[copy].departure) or left.role in (Role.GOOD, Role.ALL)
    ]
    if not junked or scan.filter.too_young():
        return set()
    unread = {it: messages[it] for it, marks in scan.survey.marks(junked).items() if not marks.seen}
    return {
        copy
        for copy, opinion in scan.filter.opinions(unread).items()
        if opinion.verdict.label == SPAM and opinion.label is None
    }
