"""The memory of whole messages: have I seen anything like this, and what was it?"""

import cython
from cython.cimports.crmpy.engines.fused.digests import DigestTable
from cython.cimports.crmpy.engines.fused.ring import SketchRing
from cython.cimports.crmpy.engines.fused.sketches import Sketch
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.native import f64, index, u32s

from crmpy.engines.fused import view_table as views
from crmpy.engines.fused.calibration import FAMILIAR
from crmpy.engines.fused.ring import CONTENT, HEADER, ORIGIN, SIZES
from crmpy.engines.fused.seen import Seen

# The likeness in content of a mailing's variants. Unrelated texts seldom pass 0.2.
SAME_CAMPAIGN = 0.4
# Short texts overlap by chance more than headers do, so their likeness counts for this much less.
CONTENT_HANDICAP = cython.declare(f64, 0.05)
# All of a user's mail is to the user, however strange it is. So a header's likeness may pass that
# of its origin, which is the header without its recipients, by only this much.
ADDRESSING = cython.declare(f64, 0.07)
SENDER_VIEW = cython.declare(index, views.SENDER)
HEADER_VIEW = cython.declare(index, views.HEADER)
# By aspect. The origin is three spans of its own.
_VIEWS = (
    (views.SENDER, views.HEADER, views.HEADER_GRAMS),
    (0, 2, 4),
    (views.LINKS, views.ATTACHED, views.WORDS, views.PAIRS),
)


@cython.final
@cython.cclass
class MessageMemory:
    """Each call is about the message in the extractor. It writes to the first of `layers`."""

    _features: Extractor
    _trained: list[DigestTable]
    _rings: list[list[SketchRing]]
    _sketches: list[Sketch]
    _origin_ends: u32s

    def __init__(self, features: Extractor, layers: list[Seen]) -> None:
        self._features = features
        self._trained = [layer.trained for layer in layers]
        self._rings = [[layer.rings[spam] for layer in layers] for spam in (False, True)]
        self._sketches = [Sketch(*pair) for pair in zip(_VIEWS, SIZES, strict=True)]
        self._origin_ends = memoryview(bytearray(4 * 6)).cast("I")

    @cython.cfunc
    def _drawn(self, aspect: index) -> Sketch:
        features: Extractor = self._features
        ends: u32s = features.ends
        if aspect == ORIGIN:
            spans: u32s = self._origin_ends
            spans[0], spans[1] = ends[SENDER_VIEW], ends[SENDER_VIEW + 1]
            spans[2], spans[3] = ends[HEADER_VIEW], features.recipients_start
            spans[4], spans[5] = features.recipients_end, ends[HEADER_VIEW + 1]
            ends = spans
        sketch: Sketch = self._sketches[aspect]
        sketch.draw(features.keys.keys, ends)
        return sketch

    def sketch(self) -> bytes:
        return self._drawn(CONTENT).code()

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        self._sketches[CONTENT].take(sketch)
        return self._sketches[CONTENT].alike(others, SAME_CAMPAIGN)

    def remember(self, spam: cython.bint, serial: int) -> None:
        self._trained[0].put(self._features.digest, spam)
        self._rings[spam][0].add([self._drawn(aspect) for aspect in range(len(SIZES))], serial)

    def forget(self, spam: cython.bint, serial: int) -> None:
        self._trained[0].remove(self._features.digest)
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

    @cython.cfunc
    def _likeness(self, aspect: index, spam: cython.bint, enough: f64) -> f64:
        sketch: Sketch = self._drawn(aspect)
        best: f64 = 0
        ring: SketchRing
        for ring in self._rings[spam]:
            best = max(best, ring.nearest(aspect, sketch, enough))
        return best

    def likeness_to_spam(self) -> float:
        """To the nearest spam, in header or in content. Beyond FAMILIAR it is not exact."""
        enough: f64 = FAMILIAR
        header: f64 = min(self._likeness(HEADER, True, enough), enough)
        header = min(header, self._likeness(ORIGIN, True, header - ADDRESSING) + ADDRESSING)
        if header >= enough:
            return header
        content: f64 = self._likeness(CONTENT, True, enough + CONTENT_HANDICAP)
        return max(header, content - CONTENT_HANDICAP)

    def copy_of_spam(self) -> float:
        """From 0, if the nearest text is ham or of another mailing, to 1 for a spam's very text."""
        least: f64 = SAME_CAMPAIGN
        likeness: f64 = self._likeness(CONTENT, True, 1)
        if likeness <= least or self._likeness(CONTENT, False, likeness) >= likeness:
            return 0
        return (likeness - least) / (1 - least)

    def nearest(self, aspect: index) -> tuple[float, bool, int]:
        """The nearest message's likeness, whether it is spam, and how many such came after it."""
        sketch: Sketch = self._drawn(aspect)
        found = (0.0, False, 0)
        for spam in False, True:
            for ring in self._rings[spam]:
                if (likeness := ring.nearest(aspect, sketch, 1)) > found[0]:
                    found = likeness, spam, ring.later
        return found
