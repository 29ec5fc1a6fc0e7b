"""The memory of whole messages: have I seen anything like this, and what was it?"""

import cython
from cython.cimports.crmpy.engines.fused.digests import DigestTable
from cython.cimports.crmpy.engines.fused.ring import SketchRing
from cython.cimports.crmpy.engines.fused.sketches import Sketch
from cython.cimports.crmpy.engines.fused.views import Extractor
from cython.cimports.crmpy.native import f64, index

from crmpy.engines.fused import view_table as views
from crmpy.engines.fused.calibration import FAMILIAR
from crmpy.engines.fused.ring import CONTENT_BYTES, HEADER_BYTES
from crmpy.engines.fused.seen import Seen

# The likeness in content of a mailing's variants. Unrelated texts seldom pass 0.2.
SAME_CAMPAIGN = 0.4
# Short texts overlap by chance more than headers do, so their likeness counts for this much less.
CONTENT_HANDICAP = cython.declare(f64, 0.05)


@cython.final
@cython.cclass
class MessageMemory:
    """Each call is about the message in the extractor. It writes to the first of `layers`."""

    _features: Extractor
    _trained: list[DigestTable]
    _rings: list[list[SketchRing]]
    _header: Sketch
    _content: Sketch

    def __init__(self, features: Extractor, layers: list[Seen]) -> None:
        self._features = features
        self._trained = [layer.trained for layer in layers]
        self._rings = [[layer.rings[spam] for layer in layers] for spam in (False, True)]
        self._header = Sketch((views.SENDER, views.HEADER, views.HEADER_GRAMS), HEADER_BYTES)
        content = views.LINKS, views.ATTACHED, views.WORDS, views.PAIRS
        self._content = Sketch(content, CONTENT_BYTES)

    @cython.cfunc
    def _drawn(self, sketch: Sketch) -> Sketch:
        sketch.draw(self._features.keys.keys, self._features.ends)
        return sketch

    def sketch(self) -> bytes:
        return self._drawn(self._content).code()

    def same_campaign(self, sketch: bytes, others: bytes | memoryview) -> list[int]:
        self._content.take(sketch)
        return self._content.alike(others, SAME_CAMPAIGN)

    def remember(self, spam: cython.bint, serial: int) -> None:
        self._trained[0].put(self._features.digest, spam)
        self._rings[spam][0].add(self._drawn(self._header), self._drawn(self._content), serial)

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
        ham, spam = [rings[0].nearest(self._drawn(self._content), 1) for rings in self._rings]
        return spam > ham if max(ham, spam) >= SAME_CAMPAIGN else None

    @cython.cfunc
    def _likeness(self, sketch: Sketch, spam: cython.bint, enough: f64) -> f64:
        best: f64 = 0
        ring: SketchRing
        for ring in self._rings[spam]:
            best = max(best, ring.nearest(sketch, enough))
        return best

    def likeness_to_spam(self) -> float:
        """To the nearest spam, in header or in content. Beyond FAMILIAR it is not exact."""
        enough: f64 = FAMILIAR
        header: f64 = self._likeness(self._drawn(self._header), True, enough)
        if header >= enough:
            return header
        content: f64 = self._likeness(self._drawn(self._content), True, enough + CONTENT_HANDICAP)
        return max(header, content - CONTENT_HANDICAP)

    def copy_of_spam(self) -> float:
        """From 0, if the nearest text is ham or of another mailing, to 1 for a spam's very text."""
        least: f64 = SAME_CAMPAIGN
        likeness: f64 = self._likeness(self._drawn(self._content), True, 1)
        if likeness <= least or self._likeness(self._content, False, likeness) >= likeness:
            return 0
        return (likeness - least) / (1 - least)

    def nearest(self, by_header: cython.bint) -> tuple[float, bool, int]:
        """The nearest message's likeness, whether it is spam, and how many such came after it."""
        sketch: Sketch = self._drawn(self._header if by_header else self._content)
        found = (0.0, False, 0)
        for spam in False, True:
            for ring in self._rings[spam]:
                if (likeness := ring.nearest(sketch, 1)) > found[0]:
                    found = likeness, spam, ring.later
        return found
