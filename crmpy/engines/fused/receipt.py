"""What unlearning needs to know of a message, in 63 bits.

From the lowest: its serial number (32), its strength in the weights (21, in 65,536ths) and the
state of its sender's reputation (10).
"""

# Serial numbers start at 1. This is the receipt of a near-copy that taught nothing.
NOT_COUNTED = 0
_STRENGTH_UNIT = 1 << 16
_STRENGTH_MASK = (1 << 21) - 1


def pack(serial: int, strength: float, state: int) -> int:
    return serial | min(int(strength * _STRENGTH_UNIT), _STRENGTH_MASK) << 32 | state << 53


def unpack(receipt: int) -> tuple[int, float, int]:
    return receipt & 0xFFFFFFFF, (receipt >> 32 & _STRENGTH_MASK) / _STRENGTH_UNIT, receipt >> 53
