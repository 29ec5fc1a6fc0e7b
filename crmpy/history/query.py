"""Which rows are wanted, as SQL. Lists and counts share it, so they always agree."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from crmpy.history.schema import ANY_TRAINING, ANY_VERDICT
from crmpy.history.text import search_condition

LAST_ID = (1 << 63) - 1


@dataclass(frozen=True)
class Query:
    """Each field that is set narrows the choice."""

    # Words that must all be in the sender, a recipient or the subject, in any case or accents.
    text: str = ""
    verdict: str = ""
    outcome: str = ""
    # Exactly this user. A row's `trained` is then that user's own label.
    user: str = ""
    corrected: bool = False
    since: float = 0.0
    before_id: int = LAST_ID
    until: float = math.inf
    trained: str = ""
    # Let a user without a domain stand for that name at every domain. For the admin only.
    any_domain: bool = False
    # Only unsure mail that can be trained and has not been.
    waiting: bool = False


class Statement(NamedTuple):
    # From FROM to the end of WHERE.
    source: str
    # The expression for a row's later training.
    trained: str
    values: dict[str, Any]


def to_sql(query: Query, in_order: bool = False) -> Statement:
    """`in_order` is for reading the newest few rows, where an index would mean sorting them all."""
    conditions, words = search_condition(query.text)
    trained, index = "trained", "INDEXED BY by_verdict"
    if in_order or words or query.outcome:
        index = "NOT INDEXED"
    if query.user:
        # "A" is the character after "@".
        at_any_domain = " OR user > :user || '@' AND user < :user || 'A'" * query.any_domain
        theirs = f"FROM owners WHERE (user = :user{at_any_domain})"
        conditions.insert(0, f"m.id IN (SELECT id {theirs})")
        trained, index = f"(SELECT max(trained) {theirs} AND id = m.id)", "NOT INDEXED"
    elif query.waiting:
        index = "INDEXED BY waiting"
    elif "by_verdict" in index:
        conditions += [ANY_TRAINING] * (not query.trained) + [ANY_VERDICT] * (not query.verdict)
    for applies, condition in (
        (query.verdict, "verdict = :verdict"),
        (query.outcome, "outcome = :outcome"),
        (query.trained, f"{trained} = :trained"),
        (query.corrected, f"{trained} != '' AND {trained} != verdict"),
        (query.waiting, f"text_size > 0 AND {trained} = ''"),
        (query.since, "time >= :since"),
        (query.until < math.inf, "time < :until"),
        (query.before_id < LAST_ID, "m.id < :before_id"),
    ):
        conditions += [condition] * bool(applies)
    source = f"FROM messages m {index} WHERE {' AND '.join(conditions) or 1}"
    return Statement(source, trained, vars(query) | words)
