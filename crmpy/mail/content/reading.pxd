cimport cython

from crmpy.native cimport index


@cython.final
cdef class Reading:
    cdef readonly dict fields
    cdef readonly bytes subject, hidden, author, reply_to
    cdef readonly list signatures, hiding
    cdef readonly list hops, texts, attached, unseen, links, link_hosts, tags, traits, attachments
    cdef readonly index markup_size
    cdef bytes _message

    cdef _sort_fields(self, list[tuple[bytes, bytes]] fields)
    cdef _decode_fields(self)
