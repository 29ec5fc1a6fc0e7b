"""Scatter codes, sparse distributed memory and sequence memory. See docs/reference/hamming.md."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.hamming.bits import distance, random_words, with_noise
    from crmpy.hamming.codes import BarCode, Code, ScatterCode, Span, ThermometerCode, spans_for
    from crmpy.hamming.memory import BankedMemory, RadiusMemory
    from crmpy.hamming.sequences import SequenceMemory
    from crmpy.hamming.theory import (
        capacity,
        chance_within,
        distance_chances,
        distance_variance,
        expected_distance,
        radius_of_association,
        scatter_rate,
    )

__all__ = [
    "BankedMemory",
    "BarCode",
    "Code",
    "RadiusMemory",
    "ScatterCode",
    "SequenceMemory",
    "Span",
    "ThermometerCode",
    "capacity",
    "chance_within",
    "distance",
    "distance_chances",
    "distance_variance",
    "expected_distance",
    "radius_of_association",
    "random_words",
    "scatter_rate",
    "spans_for",
    "with_noise",
]


def __getattr__(name: str) -> object:
    # Late, because a delivery imports this package for `words` and cannot afford numpy.
    if name in __all__:
        from crmpy.hamming import bits, codes, memory, sequences, theory

        for module in (bits, codes, memory, sequences, theory):
            if name in vars(module):
                return vars(module)[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
