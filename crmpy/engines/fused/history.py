"""How a message's sender has behaved before, as features.

They depend on what has been learned, so a receipt keeps their `state` for unlearning.
"""

import cython
from cython.cimports.crmpy.engines.fused.digests import DigestTable
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.native import index, u64s

from crmpy.engines.fused import relations
from crmpy.engines.fused.seen import Seen
from crmpy.engines.fused.view_table import RELATIONS, VIEWS
from crmpy.mail.identity.correspondents import digest_of, id_digests

NEW, LITTLE_GOOD, GOOD, MOSTLY_GOOD, MIXED, BAD = range(6)
_RECORDS = (
    b"has not been seen before",
    b"has sent a little good mail",
    b"has sent only good mail",
    b"has sent mostly good mail",
    b"has sent both good mail and spam",
    b"has sent only spam",
)
# By place, then by that place's part of the state: 3, 3, 2 and 2 bits, from the lowest.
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


FIRST = cython.declare(index, RELATIONS)
IDENTITIES = cython.declare(index, relations.IDENTITIES)
PLACES = cython.declare(index, relations.HISTORY_PLACES)


@cython.final
@cython.cclass
class History:
    """Each call is about the message in the extractor."""

    _features: Extractor
    _margin: Margin
    _layers: list[Seen]
    _identities: u64s
    _keys: u64s

    def __init__(self, features: Extractor, margin: Margin, layers: list[Seen]) -> None:
        """`margin` is on the model's stores, and loses the message that it holds at each call."""
        self._features = features
        self._margin = margin
        self._layers = layers
        self._identities = memoryview(bytearray(8 * IDENTITIES)).cast("Q")
        self._keys = memoryview(bytearray(8 * 8 * PLACES)).cast("Q")
        at: index
        for at in range(len(self._keys)):
            self._keys[at] = features.keys.key_of_whole(VIEWS[RELATIONS].id, _sentence(at))

    def look_up(self) -> int:
        """The state, which is also written among the features."""
        if not self._has_sender():
            return 0
        at: index
        for at in range(IDENTITIES):
            self._identities[at] = self._features.keys.keys[self._features.ends[FIRST] + at]
        self._margin.count_each(self._identities, IDENTITIES)
        state: index = self._record(relations.DOMAIN) | self._record(relations.ADDRESS) << 3
        state |= (self._ham(relations.DOMAIN) > 0 and not self._ham(relations.SIGNED_DOMAIN)) << 6
        state |= (self._ham(relations.NAME) > 0 and not self._ham(relations.NAMED_DOMAIN)) << 7
        for layer in self._layers:
            if layer.has_contacts[0]:
                state |= self._acquaintance(layer.contacts) << 8
        self.write(state)
        return state

    @cython.ccall
    def write(self, state: index) -> None:
        """Fill the places that the relations left for it."""
        keys: Keys = self._features.keys
        first: index = self._features.ends[FIRST] + IDENTITIES
        at: index
        for at in range(PLACES if self._has_sender() else 0):
            choice: index = state >> 3 * at & 7 if at < 2 else state >> 2 * at + 2 & 3
            keys.keys[first + at] = self._keys[8 * at + choice]
            if keys.labels is not None:
                keys.labels[first + at] = (b"sender", _sentence(8 * at + choice))

    @cython.cfunc
    def _has_sender(self) -> cython.bint:
        size: index = self._features.ends[FIRST + 1] - self._features.ends[FIRST]
        return size >= IDENTITIES + PLACES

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
    def _acquaintance(self, contacts: DigestTable) -> index:
        written: cython.bint = contacts.get(digest_of(self._features.sender)) >= 0
        answers: cython.bint = False
        for digest in id_digests(self._features.answered):
            answers |= contacts.get(digest) >= 0
        return written | answers << 1


@cython.cfunc
def _sentence(number: index) -> bytes:
    """Eight numbers for each place."""
    return _SENTENCES[number // 8][number % 8 % len(_SENTENCES[number // 8])]


def has_changed(state: int) -> bool:
    """Whether a domain that has sent good mail now signs or names its mail as it never has."""
    return bool(state >> 6 & 1)


def has_good_record(state: int) -> bool:
    """Whether the address has sent good mail and next to no spam, and its story has not changed."""
    return state >> 3 & 7 in (LITTLE_GOOD, GOOD, MOSTLY_GOOD) and not has_changed(state)
