cimport cython

from crmpy.engines.fused.keys cimport Keys
from crmpy.engines.fused.words cimport Words
from crmpy.mail.content.reading cimport Reading
from crmpy.native cimport index, u64


@cython.final
cdef class Relations:
    cdef readonly bytes address
    cdef readonly index sender_standing, link_standing
    cdef readonly bint has_list
    cdef bytes _domain
    cdef Keys _keys

    cdef add(self, Reading reading, Words words)
    cdef u64 _hash(self, bytes text) except? 0
    cdef _add_fact(self, bytes form, u64 about, tuple[object, ...] shown)
    cdef _add_signers(self, Reading reading)
    cdef _add_list(self, Reading reading)
    cpdef bint has_failed_checks(self, Reading reading) except -1
    cdef _add_destinations(self, Reading reading)
    cdef _add_looks(self, bytes name, bytes letters, Words words)
