"""The header fields that a store puts on top of a message, which are no part of the mail."""

from crmpy.mail.mime.header import field_spans, header_start

_MOST_FIELDS = 8


def store_fields(message: bytes, names: tuple[bytes, ...]) -> tuple[dict[bytes, bytes], bytes]:
    """The fields at the very top whose names start with `names`, and the message without them."""
    fields: dict[bytes, bytes] = {}
    top = at = header_start(message)
    for start, end in field_spans(message, b"x-", _MOST_FIELDS, top):
        field = message[start:end]
        name, _, value = field.partition(b":")
        if start != at or not field.lower().startswith(names) or name.lower() in fields:
            break
        fields[name.lower()], at = value.strip(), end
    return fields, message[:top] + message[at:] if fields else message


def hex_number(digits: bytes) -> int:
    """0 if it is not one."""
    try:
        return int(digits[:8], 16)
    except ValueError:
        return 0
