"""What unlearning needs to know of a message, in 63 bits.

From the lowest: its serial number (32), its strength in the weights (21, in 65,536ths) and the
state of its sender's history (10).
"""

_STRENGTH_UNIT = 1 << 16
_STRENGTH_MASK = (1 << 21) - 1


def pack(serial: int, strength: float, history: int) -> int:
    return serial | min(int(strength * _STRENGTH_UNIT), _STRENGTH_MASK) << 32 | history << 53


def unpack(receipt: int) -> tuple[int, float, int]:
    return receipt & 0xFFFFFFFF, (receipt >> 32 & _STRENGTH_MASK) / _STRENGTH_UNIT, receipt >> 53
