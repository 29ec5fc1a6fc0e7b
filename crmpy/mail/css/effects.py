"""How much of an element its transforms, filters and clipping shapes leave to be seen."""

from math import hypot

from crmpy.mail.css.syntax import components
from crmpy.mail.css.values import Values, arguments, foreshortening

# Percentages of an element's own size need a layout. This is a message's usual width.
USUAL_SIZE = 600
# In pixels: a slit no wider than this shows no letter, and a blur as wide leaves none.
_SLIT = 2
_BLUR = 5


def _parts(function: bytes) -> list[bytes]:
    return [word for word in components(arguments(function)) if word != b","] or [b""]


def transform(values: Values, words: list[bytes]) -> tuple[float, float, float]:
    """The scale along the axis that shrinks most, and the shifts to the right and down."""
    scale, x, y = 1.0, 0.0, 0.0
    for word in words:
        name, parts = word.partition(b"(")[0], _parts(word)
        if name.startswith(b"translate"):
            shifts = [values.pixels(part, USUAL_SIZE) for part in parts] + [0]
            if name.endswith((b"y", b"z")):
                shifts = [0, shifts[0] if name.endswith(b"y") else 0]
            x, y = x + scale * shifts[0], y + scale * shifts[1]
        elif name in (b"scale", b"scalex", b"scaley", b"scale3d"):
            scale *= min(abs(values.share(part)) for part in parts[:2])
        elif name in (b"rotatex", b"rotatey", b"skew", b"skewx", b"skewy"):
            scale *= foreshortening(parts[0])
        elif name == b"rotate3d" and len(parts) == 4:
            scale *= 1 if values.share(parts[2]) else foreshortening(parts[3])
        elif name in (b"matrix", b"matrix3d"):
            parts = parts if len(parts) < 16 else parts[0:2] + parts[4:6] + parts[12:14]
            a, b, c, d, right, down = (values.share(part) for part in parts)
            x, y = x + scale * right, y + scale * down
            scale *= abs(a * d - b * c) / (max(hypot(a, b), hypot(c, d)) or 1)
        elif name not in (b"none", b"rotate", b"rotatez", b"scalez", b"perspective"):
            raise ValueError(word)
    return min(scale, 1e7), x, y


def filtered(values: Values, words: list[bytes]) -> float:
    """The share of its contrast that is left."""
    left = 1.0
    for word in words:
        if word.startswith((b"opacity(", b"contrast(")):
            left *= min(values.share(arguments(word).strip() or b"1"), 1)
        elif word.startswith(b"blur("):
            left *= values.pixels(arguments(word).strip() or b"0") < _BLUR
        elif word != b"none" and b"(" not in word:
            raise ValueError(word)
    return left


def clips_all(values: Values, word: bytes) -> bool:
    """Whether a shape of `clip` or `clip-path` is too small to show a letter."""
    name, parts = word.partition(b"(")[0], _parts(word)
    if name == word:
        if word not in (b"none", b"auto") and not word.endswith(b"-box"):
            raise ValueError(word)
        return False
    if name not in (b"rect", b"inset", b"xywh", b"circle", b"ellipse", b"polygon"):
        return name == b"path" and len(word) < len(b"path('M0 0 L0 0 Z')") + 1
    for end in (b"round", b"at"):
        parts = parts[: parts.index(end)] if end in parts else parts
    if name == b"rect":
        edges = zip(parts, (b"0", b"100%", b"100%", b"0"), strict=True)
        parts = [edge if part == b"auto" else part for part, edge in edges]
    sizes = [
        values.pixels(part if part.strip(b"0123456789") else part + b"px", USUAL_SIZE)
        for part in parts
        if (part and not part[:1].isalpha()) or part.endswith(b")")
    ]
    if not sizes:
        return False
    if name == b"rect":
        top, right, bottom, left = sizes
        return min(bottom - top, right - left) <= _SLIT
    if name == b"inset":
        top, right, bottom, left = (sizes[place] for place in side_places(len(sizes)))
        return max(top + bottom, left + right) >= USUAL_SIZE - _SLIT
    if name == b"polygon":
        points = list(zip(sizes[::2], sizes[1::2], strict=True))
        corners = zip(points, points[1:] + points[:1], strict=True)
        return abs(sum(x * v - u * y for (x, y), (u, v) in corners)) <= _SLIT * USUAL_SIZE
    return min(sizes[-2:]) <= _SLIT


def side_places(count: int) -> tuple[int, int, int, int]:
    """Which of a shorthand's one to four values are for the top, right, bottom and left."""
    if not 0 < count <= 4:
        raise ValueError(count)
    return ((0, 0, 0, 0), (0, 1, 0, 1), (0, 1, 2, 1), (0, 1, 2, 3))[count - 1]
