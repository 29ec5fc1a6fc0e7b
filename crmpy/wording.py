"""Putting figures into words."""


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
