cimport cython

from crmpy.mail.mime.field_names cimport FieldName
from crmpy.mail.mime.parts cimport Part
from crmpy.native cimport index


@cython.final
cdef class Reading:
    cdef readonly dict fields
    cdef readonly bytes subject, hidden, author, reply_to
    cdef readonly list signatures, hiding
    cdef readonly list hops, texts, attached, unseen, links, link_hosts, tags, traits, attachments
    cdef readonly index markup_size
    cdef bytes _message, _recipients
    cdef index _room

    cdef Part _read_header(self, bytes message)
    cdef _add_field(self, FieldName field, bytes value)
