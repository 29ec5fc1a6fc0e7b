"""What CSS's arithmetic and colour functions come to, from tinycss2's tokens."""

from collections.abc import Callable

from tinycss2 import color4  # type: ignore[import-untyped]
from tinycss2.ast import Node  # type: ignore[import-untyped]

Pixels = Callable[[bytes], float]
_CONSTANTS = {"infinity": 1e7, "-infinity": -1e7, "nan": 0.0, "pi": 3.14159, "e": 2.71828}
_FUNCTIONS: dict[str, Callable[[list[float]], float]] = {
    "calc": sum,
    "-webkit-calc": sum,
    "min": min,
    "max": max,
    "clamp": lambda sizes: max(sizes[0], min(sizes[1:])),
    "abs": lambda sizes: abs(sizes[0]),
    "round": lambda sizes: round(sizes[0]),
}


def calculate(tokens: list[Node], pixels: Pixels) -> float:
    total, term, operator = 0.0, 0.0, "+"
    for token in _without_blanks(tokens):
        if token.type == "literal" and not operator:
            operator = token.value
            continue
        size = _operand(token, pixels)
        if operator in ("+", "-"):
            total, term = total + term, -size if operator == "-" else size
        elif operator in ("*", "/"):
            term = term * size if operator == "*" else term / (size or 1e-7)
        else:
            raise ValueError(operator)
        operator = ""
    if operator:
        raise ValueError(operator)
    return max(-1e7, min(total + term, 1e7))


def _operand(token: Node, pixels: Pixels) -> float:
    if token.type == "number":
        return float(token.representation)
    # An escaped bracket in a unit would be taken for another calculation, without end.
    if token.type == "percentage" or (token.type == "dimension" and token.unit.isalpha()):
        return pixels(token.serialize().encode())
    if token.type == "() block":
        return calculate(token.content, pixels)
    if token.type == "ident" and token.value in _CONSTANTS:
        return _CONSTANTS[token.value]
    if token.type == "function" and token.name in _FUNCTIONS:
        return _FUNCTIONS[token.name]([calculate(part, pixels) for part in _arguments(token)])
    raise ValueError(token)


def _without_blanks(tokens: list[Node]) -> list[Node]:
    return [token for token in tokens if token.type != "whitespace"]


def _arguments(function: Node) -> list[list[Node]]:
    parts: list[list[Node]] = [[]]
    for token in _without_blanks(function.arguments):
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def mixed_colour(tokens: list[Node]) -> list[float]:
    """Alpha, red, green and blue, as shares of one."""
    (token,) = tokens
    if token.type == "function" and token.name == "light-dark":
        return mixed_colour(_arguments(token)[0])
    if token.type == "function" and token.name == "color-mix":
        _, one, other = _arguments(token)
        share = _percentage(one, 1 - _percentage(other, 0.5))
        pairs = zip(mixed_colour(one[:1]), mixed_colour(other[:1]), strict=True)
        return [share * first + (1 - share) * second for first, second in pairs]
    try:
        colour = color4.parse_color(token)
        if not isinstance(colour, color4.Color):
            raise ValueError(token)
        return [colour.alpha, *_channels(colour)]
    except (ArithmeticError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(token) from error


def _percentage(tokens: list[Node], default: float) -> float:
    given = [float(token.representation) for token in tokens if token.type == "percentage"]
    return min(given[0] / 100, 1) if given else default


def _channels(colour: color4.Color) -> list[float]:
    """The library cannot take wider spaces to sRGB, so they are judged by lightness alone."""
    if colour.space in ("srgb", "hsl", "hwb"):
        return list(colour.to("srgb").coordinates)
    if colour.space in ("lab", "lch", "oklab", "oklch"):
        return [colour.to("lab").coordinates[0] / 100] * 3
    return [channel or 0.0 for channel in colour.coordinates]
