"""Media queries and @supports, as a desktop reader with a light window answers them."""

import operator

from crmpy.mail.css.properties import PROPERTIES, longhands
from crmpy.mail.css.syntax import components, split_at_commas
from crmpy.mail.css.values import WINDOW, Values, arguments, number

_WIDTH, _HEIGHT = WINDOW
_MEASURES = {
    b"width": _WIDTH, b"height": _HEIGHT, b"aspect-ratio": _WIDTH / _HEIGHT, b"pixel-ratio": 1,
    b"resolution": 1, b"color": 8, b"color-index": 0, b"monochrome": 0, b"grid": 0,
}  # fmt: skip
_ANSWERS = {
    b"orientation": b"landscape", b"prefers-color-scheme": b"light", b"hover": b"hover",
    b"any-hover": b"hover", b"pointer": b"fine", b"any-pointer": b"fine", b"update": b"fast",
    b"color-gamut": b"srgb", b"display-mode": b"browser", b"dynamic-range": b"standard",
    b"scripting": b"none", b"forced-colors": b"none", b"overflow-block": b"scroll",
    b"prefers-reduced-motion": b"no-preference", b"prefers-contrast": b"no-preference",
}  # fmt: skip
_RESOLUTIONS = {b"dpi": 1 / 96, b"dpcm": 2.54 / 96, b"dppx": 1, b"x": 1, b"": 1}
_COMPARISONS = {
    b"<": operator.lt, b"<=": operator.le, b">": operator.gt, b">=": operator.ge, b"=": operator.eq,
}  # fmt: skip
_SUPPORTED = (
    b"--", b"align", b"animation", b"aspect", b"backdrop", b"border", b"box", b"column", b"flex",
    b"font", b"gap", b"grid", b"justify", b"margin", b"object", b"padding", b"text", b"trans",
    b"-webkit-appearance",
)  # fmt: skip
_DEEPEST = 8


def media_holds(values: Values, queries: bytes) -> bool:
    return not queries or any(_holds(values, query, False) for query in split_at_commas(queries))


def is_supported(values: Values, condition: bytes) -> bool:
    return _holds(values, condition, True)


def _holds(values: Values, condition: bytes, of_support: bool) -> bool:
    try:
        return _evaluate(values, condition, of_support, 0)
    except (ValueError, LookupError, ZeroDivisionError):
        return False


def _evaluate(values: Values, condition: bytes, of_support: bool, depth: int) -> bool:
    first, *rest = words = components(condition.replace(b")", b") "))
    if first in (b"not", b"only"):
        return _evaluate(values, b" ".join(rest), of_support, _deeper(depth)) != (first == b"not")
    if not set(words[1::2]) <= {b"and", b"or"} or len(words) % 2 == 0:
        raise ValueError(condition)
    answers = []
    for word in words[::2]:
        inside = arguments(word).strip()
        if not word.startswith(b"("):
            answers.append(word in (b"all", b"screen"))
        elif inside.startswith((b"(", b"not ")):
            answers.append(_evaluate(values, inside, of_support, _deeper(depth)))
        else:
            answers.append((_supports if of_support else _has_feature)(values, inside))
    return any(answers) if b"or" in words else all(answers)


def _deeper(depth: int) -> int:
    if depth == _DEEPEST:
        raise ValueError(depth)
    return depth + 1


def _supports(values: Values, declaration: bytes) -> bool:
    name, _, value = (part.strip() for part in declaration.partition(b":"))
    try:
        return (
            bool(longhands(values, name, value))
            if name in PROPERTIES
            else name.startswith(_SUPPORTED)
        )
    except ValueError:
        return False


def _has_feature(values: Values, feature: bytes) -> bool:
    feature = feature.replace(b"-webkit-", b"").replace(b"device-", b"")
    name, colon, value = (part.strip() for part in feature.partition(b":"))
    if name in _ANSWERS:
        return _ANSWERS[name] == value if colon else not _ANSWERS[name].startswith(b"no")
    if colon:
        sign = {b"min-": b">=", b"max-": b"<="}.get(name[:4])
        terms = [name[4:] if sign else name, sign or b"=", value]
    else:
        for sign in b"<", b">", b"=":
            feature = feature.replace(sign, b"|%b|" % sign)
        terms = [term.strip() for term in feature.replace(b"||=", b"=").split(b"|", 5)]
    is_length = b"width" in terms or b"height" in terms
    sizes = [_measure(values, term, is_length) for term in terms[::2]]
    steps = zip(terms[1::2], sizes, sizes[1:], strict=False)
    return all(_COMPARISONS[sign](*pair) for sign, *pair in steps) if terms[1:] else sizes[0] > 0


def _measure(values: Values, term: bytes, is_length: bool) -> float:
    if term in _MEASURES:
        return _MEASURES[term]
    if is_length:
        return values.pixels(term)
    above, _, below = term.partition(b"/")
    digits = above.strip().rstrip(b"dpicmx")
    return (
        number(digits) * _RESOLUTIONS[above.strip()[len(digits) :]] / number(below.strip() or b"1")
    )
