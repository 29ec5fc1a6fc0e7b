"""Measuring a message as a whole and by its passages, and finding which of them decides.

Padded spam and good mail that quotes a spam have the same kind of text, so only their headers can
part them. A passage is therefore discounted by how much the header speaks for the message. The
constants were fitted to `scripts/bench padding`, at the least cost to `scripts/bench accuracy`.
"""

import cython
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.mail.content.reading import Reading
from cython.cimports.crmpy.native import f64, index
from cython.cimports.libc.math import sqrt

from crmpy.engines.fused.margin import NOBODY
from crmpy.engines.fused.passages import PassageFinder

# Five spam in six have a header that gives this much. Each unit that it lacks costs a passage.
SPAMS_HEADER = cython.declare(f64, 0.42)
PER_MISSING_UNIT = cython.declare(f64, 5.5)
# A forged sender's name also sways the other views of the header, by up to this much.
FORGERY = cython.declare(f64, 0.5)
# A young model finds false passages: this, over the root of the smaller class's size, is added.
SMALL_SAMPLE_PENALTY = cython.declare(f64, 3)
# Up to one unit more is added if the rest of the text is short of this many bytes.
AMPLE_PADDING = cython.declare(f64, 4000)
LEAST_PADDING = cython.declare(index, 500)
# More still, for a header with no passage at all, and for text that is hidden or attached.
NO_PASSAGE = cython.declare(f64, 0.3)
ASIDE = cython.declare(f64, 0.5)
# With no field but a subject, nothing tells a padded spam from a letter that quotes one.
NO_HEADER = cython.declare(f64, 1.5)
# A passage that outweighs this share of its discount makes good mail unsure.
SUSPECT_SHARE = cython.declare(f64, 0.6)
# A pitch that nobody sees sells nothing, so only the start of unseen text is searched. But text
# past the limit of rendering may be seen.
UNSEEN_BYTES = cython.declare(index, 1000)
MOST_UNSEEN = cython.declare(index, 3)
# Past these, a search would change no verdict.
SURE_MARGIN = cython.declare(f64, 1.6)
MOST_DISCOUNT = cython.declare(f64, 4)
# A stranger's passage in a group is suspect past this margin.
SUSPECT_IN_A_GROUP = cython.declare(f64, 0.5)
# A passage is learned from only under a spam-like header. Others teach more noise than they mend.
LEARNED_MARGIN = cython.declare(f64, 1)
MOST_DISCOUNT_LEARNED = cython.declare(f64, 1)


class PassageScorer:
    """After `measure`, `margin` is the message's: that of the `whole`, or of a `passage` less a
    `discount`. `decider` holds the features that decided, and so does the extractor.

    A `suspect` passage is too like spam for the message to be good, even if it did not decide.
    """

    def __init__(self, features: Extractor, main: Margin, side: Margin) -> None:
        """`main` is left holding the whole message."""
        self._features = features
        self._main, self._side = main, side
        side.is_passage = True
        self._finder: PassageFinder | None = None

    def measure(self, doubts_sender: cython.bint, label: index) -> None:
        """Of the message in the extractor. With a `label` to learn, it gets places in the store."""
        features: Extractor = self._features
        main: Margin = self._main
        main.doubts_sender = self._side.doubts_sender = doubts_sender
        if label == NOBODY:
            self.whole: f64 = main.score(features.keys.keys, features.ends)
        else:
            main.locate(features.keys.keys, features.ends, True)
            self.whole = main.measure(NOBODY)
        self.margin: f64 = self.whole
        self.decider, self.is_aside, self.discount = main, False, 0.0
        self.passage: bytes | None = None
        self.suspect: bytes | None = None
        missing: f64 = max(SPAMS_HEADER - FORGERY * doubts_sender - main.header_part(), 0)
        fewer: f64 = min(main.total(True), main.total(False))
        discount: f64 = PER_MISSING_UNIT * missing + SMALL_SAMPLE_PENALTY / sqrt(fewer + 1)
        discount += 0 if features.has_header() else NO_HEADER
        if label == NOBODY:
            worth_a_search: cython.bint = self.margin < SURE_MARGIN and discount < MOST_DISCOUNT
        else:
            worth_a_search = self.margin < LEARNED_MARGIN and discount < MOST_DISCOUNT_LEARNED
        if worth_a_search:
            self._try_passages(discount)

    def doubt_the_group(self) -> None:
        """After `measure`, for a stranger's post: the group's wrapping does not speak for it."""
        if self.passage is not None or self.margin >= SURE_MARGIN:
            return
        if not (shown := self.shown_passage()):
            return
        self._features.replace_text(shown)
        self._side.doubts_header = True
        margin: f64 = self._measure_passage()
        self._side.doubts_header = False
        if margin > SUSPECT_IN_A_GROUP:
            self.suspect = shown
        # Newcomers also post to ask about a spam, so this may only double a lean towards spam.
        if not self._decide_by(shown, False, margin, max(margin - 2 * self.whole, 0)):
            self._features.replace_text(None)

    def without_claims(self) -> f64:
        """The margin, less what a forger of the sender could have gained."""
        credit: f64 = max(-self.decider.claims_part(), 0)
        return self.margin + credit + min(credit, FORGERY)

    def shown_passage(self) -> bytes:
        return self._find(self._features.reading.texts)

    def _find(self, texts: list[bytes]) -> bytes:
        if self._finder is None:
            self._finder = PassageFinder(self._features.keys.scheme, self._side)
        return self._finder.find(texts)

    def _try_passages(self, discount: f64) -> None:
        features: Extractor = self._features
        features.read()
        if sum(map(len, features.reading.texts)) >= LEAST_PADDING:
            shown: bytes = self.shown_passage()
            assert self._finder is not None
            rest: index = self._finder.size - len(shown)
            if rest >= LEAST_PADDING and (shown or self._main.header_part() > 0):
                extra: f64 = max(1 - rest / AMPLE_PADDING, 0) + (0 if shown else NO_PASSAGE)
                self._try(shown, False, discount + extra)
        if self.margin < SURE_MARGIN:
            self._try_asides(discount)
        if features.passage is not self.passage:
            features.replace_text(self.passage)
            if self.passage is not None:
                self._measure_passage()

    def _try_asides(self, discount: f64) -> None:
        reading: Reading = self._features.reading
        asides: list[bytes] = reading.unseen
        if not self._features.is_partly_unrendered:
            asides = [text[:UNSEEN_BYTES] for text in asides[:MOST_UNSEEN]]
            discount += ASIDE
        asides = reading.attached + asides
        if asides and (passage := self._find(asides)):
            self._try(passage, True, discount)

    def _try(self, passage: bytes, is_aside: cython.bint, discount: f64) -> None:
        self._features.replace_text(passage)
        margin: f64 = self._measure_passage()
        if margin > SUSPECT_SHARE * discount:
            self.suspect = passage
        self._decide_by(passage, is_aside, margin, discount)

    def _decide_by(
        self, passage: bytes, is_aside: cython.bint, margin: f64, discount: f64
    ) -> cython.bint:
        """Let the passage just measured decide, if it is the most like spam so far."""
        if margin - discount <= self.margin:
            return False
        self.margin, self.discount = margin - discount, discount
        self.decider, self.passage, self.is_aside = self._side, passage, is_aside
        return True

    def _measure_passage(self) -> f64:
        return self._side.score(self._features.keys.keys, self._features.ends)
