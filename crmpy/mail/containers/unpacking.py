"""The parts inside a container. One that is damaged or cut short gives what can still be read."""

from crmpy.mail.containers.rtf import rtf_part
from crmpy.mail.containers.smime import signed_content
from crmpy.mail.containers.tnef import tnef_parts
from crmpy.mail.mime.parts import MESSAGE, RTF, TNEF, Part, PartFinder, text_part
from crmpy.mail.work import Work


def unpacked(kind: bytes, content: bytes, work: Work) -> list[Part]:
    if kind == RTF:
        return [rtf_part(content, work)]
    if kind == TNEF:
        return [_opened(part, work) for part in tnef_parts(content, work)]
    if not (entity := signed_content(content, work)):
        return []
    message = _opened(text_part(entity, MESSAGE, b""), work)
    return message.children or [message]


def _opened(part: Part, work: Work) -> Part:
    # At depth 1, every further decoding is paid for.
    PartFinder(part, work, 1)
    return part
