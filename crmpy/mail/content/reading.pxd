cimport cython

from crmpy.mail.mime.field_names cimport FieldName
from crmpy.mail.mime.parts cimport Part
from crmpy.native cimport index, u64


@cython.final
cdef class Reading:
    cdef list names, values
    cdef u64 _present
    cdef readonly bytes subject, hidden, author, reply_to
    cdef readonly list signatures, hiding
    cdef readonly list hops, texts, attached, unseen, links, link_hosts, tags, traits, attachments
    cdef readonly index markup_size
    cdef bytes _message, _recipients
    cdef index _room

    cdef index place_of(self, u64 key) noexcept
    cdef bytes field(self, u64 key)
    cdef Part _read_header(self, bytes message)
    cdef _add_field(self, FieldName field, bytes value)
