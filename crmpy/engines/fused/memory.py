"""The memory of whole messages: have I seen anything like this, and what was it?"""

from __future__ import annotations

from crmpy.engines.fused.calibration import FAMILIAR
from crmpy.engines.fused.digests import ABSENT
from crmpy.engines.fused.seen import ASPECTS, CONTENT, HEADER
from crmpy.engines.fused.sketches import sketch_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.engines.fused.seen import Seen
    from crmpy.engines.fused.views import Extractor

# The likeness in content of a mailing's variants. Unrelated texts seldom pass 0.2.
SAME_CAMPAIGN = 0.4
# Short texts overlap by chance more than headers do, so their likeness counts for this much less.
_CONTENT_HANDICAP = 0.1


class MessageMemory:
    """Each call is about the message in the extractor. It writes to the first of `layers`."""

    def __init__(self, features: Extractor, layers: list[Seen]) -> None:
        self._features = features
        self._layers = layers

    def sketch(self, aspect: int = CONTENT) -> bytes:
        return sketch_of(self._features.keys.keys, self._features.ends, *ASPECTS[aspect])

    def remember(self, spam: bool, serial: int) -> None:
        self._layers[0].trained.put(self._features.digest, spam)
        self._layers[0].rings[spam].add([self.sketch(HEADER), self.sketch(CONTENT)], serial)

    def forget(self, spam: bool, serial: int) -> None:
        self._layers[0].trained.remove(self._features.digest)
        self._layers[0].rings[spam].remove(serial)

    def label(self) -> bool | None:
        """Whether this very message was trained as spam. A user's own word comes first."""
        for layer in self._layers:
            if (label := layer.trained.get(self._features.digest)) != ABSENT:
                return bool(label)
        return None

    def own_label(self) -> bool | None:
        """The first layer's label for this message or, failing that, for its nearest variant."""
        own = self._layers[0]
        if (label := own.trained.get(self._features.digest)) != ABSENT:
            return bool(label)
        ham, spam = (ring.nearest(CONTENT, self.sketch())[0] for ring in own.rings)
        return spam > ham if max(ham, spam) >= SAME_CAMPAIGN else None

    def likeness_to_spam(self) -> float:
        """To the nearest spam, in header or in content. Beyond FAMILIAR it is not exact."""
        best = 0.0
        for aspect, handicap in (HEADER, 0.0), (CONTENT, _CONTENT_HANDICAP):
            sketch = self.sketch(aspect)
            for layer in self._layers:
                found = layer.rings[True].nearest(aspect, sketch, FAMILIAR + handicap)[0]
                if (best := max(best, found - handicap)) >= FAMILIAR:
                    return best
        return best

    def copy_of_spam(self) -> float:
        """From 0, if the nearest text is ham or of another mailing, to 1 for a spam's very text."""
        likeness, spam, _ = self.nearest(CONTENT)
        return max(likeness - SAME_CAMPAIGN, 0) / (1 - SAME_CAMPAIGN) if spam else 0

    def nearest(self, aspect: int) -> tuple[float, bool, int]:
        """The nearest message's likeness, whether it is spam, and how many such came after it."""
        sketch = self.sketch(aspect)
        found = [
            (*layer.rings[spam].nearest(aspect, sketch), spam)
            for layer in self._layers
            for spam in (False, True)
        ]
        likeness, later, spam = max(found, key=lambda one: one[0])
        return likeness, spam, later
