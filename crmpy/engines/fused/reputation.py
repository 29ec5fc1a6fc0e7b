"""What training and the user's sent mail say of a message's sender.

Some of it becomes features. Those depend on what had been learned at the time, so a receipt keeps
their `state` for unlearning.
"""

import cython
from cython.cimports.crmpy.engines.fused.digests import DigestTable
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.native import f64, index, u64s
from cython.cimports.libc.math import log10

from crmpy.engines.fused import relations
from crmpy.engines.fused.message_index import MessageIndex
from crmpy.engines.fused.relations import STANDINGS
from crmpy.engines.fused.view_table import RELATIONS, VIEWS
from crmpy.mail.identity.correspondents import digest_of, id_digests, own_digest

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

# Imaginary messages with each of STANDINGS, 20 of a class, which real training soon outnumbers.
IMAGINARY = cython.declare(f64, 20)
_PRIOR_HAM = cython.declare(list, [8.0, 2.0, 10.0, 6.0, 4.0, 10.0])
_PRIOR_SPAM = cython.declare(list, [18.0, 1.4, 0.6, 14.0, 3.5, 2.5])
# The margin knows much of what the domains tell, so only this share of their log odds is added.
SENDER_SHARE = cython.declare(f64, 0.6)
LINKS_SHARE = cython.declare(f64, 0.5)
# Many people have no well-known domain, so the lack of one costs at most this much pR.
MOST_AGAINST = cython.declare(f64, 0.5)

FIRST = cython.declare(index, RELATIONS)
DOMAIN = cython.declare(index, relations.DOMAIN)
ADDRESS = cython.declare(index, relations.ADDRESS)
NAME = cython.declare(index, relations.NAME)
NAMED_DOMAIN = cython.declare(index, relations.NAMED_DOMAIN)
SIGNED_DOMAIN = cython.declare(index, relations.SIGNED_DOMAIN)
LIST = cython.declare(index, relations.LIST)
IDENTITIES = cython.declare(index, relations.IDENTITIES)
PLACES = cython.declare(index, relations.REPUTATION_PLACES)


class SenderReputation:
    """`look_up` finds these for the message in the extractor:

    - `has_changed`: its domain has sent good mail, but never signed and named it like this.
    - `is_stranger`: no good mail has come under this name and address.
    - `sends_both`: its domain has sent both good mail and spam.
    - `has_good_record`: its address has sent good mail and next to no spam, and has not changed.
    - `is_correspondent`: the user has written to it, and has not junked it.
    - `is_reply`: it answers a message of the user's.
    - `domain_prior`: what well-known domains, or the lack of them, add to its pR.
    """

    def __init__(self, features: Extractor, margin: Margin, layers: list[MessageIndex]) -> None:
        """`margin` is on the model's stores, and is for this object alone."""
        self._features = features
        self._margin = margin
        self._layers = layers
        view = VIEWS[RELATIONS].id
        self._asked: u64s = memoryview(bytearray(8 * (IDENTITIES + len(STANDINGS)))).cast("Q")
        self._keys: u64s = memoryview(bytearray(8 * 8 * PLACES)).cast("Q")
        at: index
        for at, standing in enumerate(STANDINGS):
            self._asked[IDENTITIES + at] = features.keys.key_of_whole(view, standing)
        for at in range(len(self._keys)):
            self._keys[at] = features.keys.key_of_whole(view, _sentence(at))

    def look_up(self) -> None:
        """This also writes the `state` among the features."""
        self.state, self.domain_prior, self.is_stranger = 0, 0.0, True
        self.has_changed = self.sends_both = self.has_good_record = False
        self.is_correspondent = self.is_reply = False
        if not self._has_sender():
            return
        at: index
        for at in range(IDENTITIES):
            self._asked[at] = self._features.keys.keys[self._features.ends[FIRST] + at]
        self._margin.count_each(self._asked, len(self._asked))
        domain: index = self._record(DOMAIN)
        address: index = self._record(ADDRESS)
        self.has_changed = self._ham(DOMAIN) > 0 and not self._ham(SIGNED_DOMAIN)
        has_moved: cython.bint = self._ham(NAME) > 0 and not self._ham(NAMED_DOMAIN)
        self.is_stranger = not (self._ham(ADDRESS) and self._ham(NAMED_DOMAIN))
        self.sends_both = domain in (MOSTLY_GOOD, MIXED)
        self.has_good_record = address in (LITTLE_GOOD, GOOD, MOSTLY_GOOD) and not self.has_changed
        self.domain_prior = self._domain_prior(domain)
        self.state = domain | address << 3 | self.has_changed << 6 | has_moved << 7
        self.state |= self._look_up_contacts() << 8
        self.write(self.state)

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

    def is_good_source(self) -> bool:
        """Whether its list, or else its address, has sent good mail and was never junked here."""
        source: index = LIST if self._features.relations.has_list else ADDRESS
        return bool(self._has_sender() and self._ham(source) and not self._own_count(source, True))

    def would_change(self, spam: cython.bint) -> bool:
        """Whether this label would be the first to contradict what is known of the address."""
        if not self._has_sender() or self._own_count(ADDRESS, spam):
            return False
        return bool(self._ham(ADDRESS) or self.is_correspondent if spam else self._spam(ADDRESS))

    def _has_sender(self) -> cython.bint:
        size: index = self._features.ends[FIRST + 1] - self._features.ends[FIRST]
        return size >= IDENTITIES + PLACES

    def _ham(self, asked: index) -> index:
        count: index = self._margin.own.ham[asked]
        return count

    def _spam(self, asked: index) -> index:
        count: index = self._margin.own.spam[asked]
        return count

    def _own_count(self, asked: index, spam: cython.bint) -> index:
        """In a user's layer, without the site's."""
        count: index = self._spam(asked) if spam else self._ham(asked)
        if self._margin.shared_store is not None:
            count -= self._margin.shared.spam[asked] if spam else self._margin.shared.ham[asked]
        return count

    def _record(self, identity: index) -> index:
        return _record_of(self._ham(identity), self._spam(identity))

    def _is_junked(self, identity: index) -> cython.bint:
        """By the user's own training. One spam among much good mail may be a forgery."""
        record: index = _record_of(
            self._own_count(identity, False), self._own_count(identity, True)
        )
        return record in (MIXED, BAD)

    def _domain_prior(self, record: index) -> f64:
        prior: f64 = SENDER_SHARE * self._log_ratio(self._features.relations.sender_standing)
        if self._features.relations.link_standing >= 0:
            prior += LINKS_SHARE * self._log_ratio(self._features.relations.link_standing)
        # The user's own training on this sender outweighs what is true of senders at large.
        if prior > 0:
            return 0 if record in (MIXED, BAD) or self._is_junked(DOMAIN) else prior
        # Only the user's own ham can show that their good mail comes from well-known domains.
        ham: f64 = self._ham(IDENTITIES) + self._ham(IDENTITIES + 1) + self._ham(IDENTITIES + 2)
        return max(prior, -MOST_AGAINST) * ham / (ham + IMAGINARY) if self.is_stranger else 0

    def _log_ratio(self, standing: index) -> f64:
        """Of its share of ham to its share of spam, among the three standings of its kind."""
        all_ham: f64 = 0
        all_spam: f64 = 0
        at: index
        for at in range(standing // 3 * 3, standing // 3 * 3 + 3):
            all_ham += self._ham(IDENTITIES + at) + cython.cast(f64, _PRIOR_HAM[at])
            all_spam += self._spam(IDENTITIES + at) + cython.cast(f64, _PRIOR_SPAM[at])
        ham: f64 = self._ham(IDENTITIES + standing) + cython.cast(f64, _PRIOR_HAM[standing])
        spam: f64 = self._spam(IDENTITIES + standing) + cython.cast(f64, _PRIOR_SPAM[standing])
        return log10(ham / all_ham * all_spam / spam)

    def _look_up_contacts(self) -> index:
        """Gives the last two bits of the state."""
        sender: bytes = self._features.sender
        is_contact: cython.bint = False
        is_the_user: cython.bint = False
        for layer in self._layers:
            if layer.has_contacts[0]:
                contacts: DigestTable = layer.contacts
                is_contact |= contacts.get(digest_of(sender)) >= 0
                is_the_user |= is_contact and contacts.get(own_digest(sender)) >= 0
                for digest in id_digests(self._features.answered):
                    self.is_reply |= contacts.get(digest) >= 0
        # Spam often forges its recipient's address, which may never have been seen to send mail.
        is_contact = is_contact and not (is_the_user or self._features.is_sent_to_its_sender())
        self.is_correspondent = is_contact and not self._is_junked(ADDRESS)
        return is_contact | self.is_reply << 1


@cython.cfunc
def _record_of(ham: index, spam: index) -> index:
    if not spam:
        return NEW if not ham else LITTLE_GOOD if ham < 3 else GOOD
    return BAD if not ham else MOSTLY_GOOD if ham >= 10 * spam else MIXED


@cython.cfunc
def _sentence(number: index) -> bytes:
    """Eight numbers for each place."""
    return _SENTENCES[number // 8][number % 8 % len(_SENTENCES[number // 8])]
