"""How a message's sender has behaved before, as features.

They depend on what has been learned, so a receipt keeps their `state` for unlearning.
"""

import cython
from cython.cimports.crmpy.engines.fused.digests import DigestTable
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.native import index, u64

from crmpy.engines.fused import relations
from crmpy.engines.fused.view_table import RELATIONS, VIEWS

NEW, LITTLE_GOOD, GOOD, MOSTLY_GOOD, MIXED, BAD = range(6)
_RECORDS = (
    b"has not been seen before",
    b"has sent a little good mail",
    b"has sent only good mail",
    b"has sent mostly good mail",
    b"has sent both good mail and spam",
    b"has sent only spam",
)
# By place, then by that place's part of the state.
_SENTENCES = (
    [b"the sender's domain " + record for record in _RECORDS],
    [b"the sender's address " + record for record in _RECORDS],
    [
        b"nothing about the sender has changed",
        b"the sender's domain has never signed and named its good mail like this",
        b"the sender's name is known from another domain",
        b"the sender's name is known from another domain, and its signature has changed",
    ],
    [
        b"you have not written to the sender",
        b"you have written to the sender",
        b"it answers a message of yours",
        b"it answers a message of yours, and you have written to the sender",
    ],
)
_SHIFTS = (0, 3, 6, 8, 10)


@cython.final
@cython.cclass
class History:
    _margin: Margin
    _contacts: list[DigestTable]

    def __init__(self, margin: Margin, contacts: list[DigestTable]) -> None:
        """`margin` is on the model's stores, and loses the message that it holds at each call."""
        self._margin = margin
        self._contacts = contacts

    def look_up(self, features: Extractor) -> int:
        first: index = features.ends[RELATIONS]
        if not _has_sender(features):
            return 0
        self._margin.count_each(features.keys.keys[first:], relations.IDENTITIES)
        domain: index = self._record(relations.DOMAIN)
        address: index = self._record(relations.ADDRESS)
        resigned: cython.bint = self._ham(relations.DOMAIN) > 0 and not self._ham(
            relations.SIGNED_DOMAIN
        )
        borrowed: cython.bint = self._ham(relations.NAME) > 0 and not self._ham(
            relations.NAMED_DOMAIN
        )
        written: cython.bint = self._is_contact(features.contact_digests[0])
        answers: cython.bint = False
        for digest in features.contact_digests[1:]:
            answers |= self._is_contact(digest)
        return domain | address << 3 | resigned << 6 | borrowed << 7 | written << 8 | answers << 9

    @cython.cfunc
    def _ham(self, identity: index) -> index:
        count: index = self._margin.own.ham[identity]
        return count

    @cython.cfunc
    def _record(self, identity: index) -> index:
        ham: index = self._ham(identity)
        spam: index = self._margin.own.spam[identity]
        if not spam:
            return NEW if not ham else LITTLE_GOOD if ham < 3 else GOOD
        return BAD if not ham else MOSTLY_GOOD if ham >= 10 * spam else MIXED

    @cython.cfunc
    def _is_contact(self, digest: u64) -> cython.bint:
        table: DigestTable
        for table in self._contacts:  # noqa: SIM110
            if table.get(digest) >= 0:
                return True
        return False


@cython.cfunc
def _has_sender(features: Extractor) -> cython.bint:
    size: index = features.ends[RELATIONS + 1] - features.ends[RELATIONS]
    return size >= relations.IDENTITIES + relations.HISTORY_PLACES


def write_history(features: Extractor, state: index) -> None:
    """Fill the places that the relations left for it."""
    if not _has_sender(features):
        return
    first: index = features.ends[RELATIONS] + relations.IDENTITIES
    at: index
    for at in range(len(_SENTENCES)):
        choice: index = (state & (1 << _SHIFTS[at + 1]) - 1) >> _SHIFTS[at]
        sentence: bytes = _SENTENCES[at][choice % len(_SENTENCES[at])]
        features.keys.keys[first + at] = features.keys.key_of_whole(VIEWS[RELATIONS].id, sentence)
        if features.keys.labels is not None:
            features.keys.labels[first + at] = (b"sender", sentence)


def has_changed(state: int) -> bool:
    """Whether a domain that has sent good mail now signs or names its mail as it never has."""
    return bool(state >> 6 & 1)


def has_good_record(state: int) -> bool:
    """Whether the address has sent good mail and next to no spam, and its story has not changed."""
    return state >> 3 & 7 in (LITTLE_GOOD, GOOD, MOSTLY_GOOD) and not has_changed(state)
