"""The memory of whole messages: which were trained, and which trained ones a message resembles."""

import cython
from cython.cimports.crmpy.engines.fused.digests import DigestTable
from cython.cimports.crmpy.engines.fused.ring import SketchRing
from cython.cimports.crmpy.engines.fused.sketches import Sketch
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.native import f64, index

from crmpy.engines.fused import view_table as views
from crmpy.engines.fused.message_index import MessageIndex
from crmpy.engines.fused.ring import CONTENT, ORIGIN

# Two texts this alike are surely variants of one mailing.
SAME_CAMPAIGN = 0.4
# Unrelated texts seldom pass 0.2, and rewording a third of the words leaves about 0.3.
NEAR_COPY = cython.declare(f64, 0.25)
_CONTENT_VIEWS = (views.LINKS, views.ATTACHED, views.WORDS, views.PAIRS)
# Any two short headers share half their features, in the names of their fields.
_MORE_ORIGIN_BINS = 16


class MessageMemory:
    """Each call is about the message in the extractor. It writes to the first of `layers`."""

    def __init__(self, features: Extractor, layers: list[MessageIndex]) -> None:
        self._features = features
        self._trained = [layer.trained for layer in layers]
        self._rings = [[layer.rings[spam] for layer in layers] for spam in (False, True)]
        origin = Sketch(tuple(range(0, len(features.origin), 2)), _MORE_ORIGIN_BINS)
        self._sketches = [origin, Sketch(_CONTENT_VIEWS)]
        # Of the features from which each was last drawn.
        self._editions = [0, 0]

    def _drawn(self, aspect: index) -> Sketch:
        features: Extractor = self._features
        sketch: Sketch = self._sketches[aspect]
        if self._editions[aspect] != features.edition:
            self._editions[aspect] = features.edition
            sketch.draw(features.keys.keys, features.origin if aspect == ORIGIN else features.ends)
        return sketch

    def sketch(self) -> bytes:
        return self._drawn(CONTENT).code()

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        self._editions[CONTENT] = 0
        self._sketches[CONTENT].take(sketch)
        return self._sketches[CONTENT].alike(others, SAME_CAMPAIGN)

    def remember(self, spam: cython.bint, serial: int) -> None:
        """A message that was not counted has serial number 0, and only its label is kept."""
        self._trained[0].put(self._features.digest, spam)
        if serial:
            self._rings[spam][0].add([self._drawn(ORIGIN), self._drawn(CONTENT)], serial)

    def forget(self, spam: cython.bint, serial: int) -> None:
        self._trained[0].remove(self._features.digest)
        if serial:
            self._rings[spam][0].remove(serial)

    def label(self) -> bool | None:
        """Whether this very message was trained as spam. A user's own word comes first."""
        table: DigestTable
        for table in self._trained:
            label: index = table.get(self._features.digest)
            if label >= 0:
                return label == 1
        return None

    def own_label(self) -> bool | None:
        """The first layer's label for this message or, failing that, for its nearest variant."""
        label: index = self._trained[0].get(self._features.digest)
        if label >= 0:
            return label == 1
        sketch: Sketch = self._drawn(CONTENT)
        ham, spam = [rings[0].nearest(CONTENT, sketch, 1) for rings in self._rings]
        return spam > ham if max(ham, spam) >= SAME_CAMPAIGN else None

    def copies(self, spam: cython.bint) -> list[int]:
        """The serial numbers of its near-copies in one class of the first layer."""
        ring: SketchRing = self._rings[spam][0]
        return ring.alike(CONTENT, self._drawn(CONTENT), NEAR_COPY)

    def holds_spam(self) -> cython.bint:
        ring: SketchRing
        held: index = 0
        for ring in self._rings[True]:
            held += ring.count()
        return held > 0

    def likeness(self, aspect: index, spam: cython.bint, enough: f64) -> f64:
        """To the nearest message of a class, up to `enough`."""
        sketch: Sketch = self._drawn(aspect)
        best: f64 = 0
        ring: SketchRing
        for ring in self._rings[spam]:
            best = max(best, ring.nearest(aspect, sketch, enough))
        return min(best, enough)
