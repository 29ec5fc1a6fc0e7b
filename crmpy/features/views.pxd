cimport cython

from crmpy.features.batch cimport Features
from crmpy.features.keys cimport Keys
from crmpy.features.numeric cimport Measurements
from crmpy.features.prose cimport Prose
from crmpy.native cimport index, u32s


@cython.final
cdef class Views:
    cdef readonly Keys keys
    cdef readonly u32s ends
    cdef public tuple rooms
    cdef Prose _prose, _header
    cdef Measurements _measurements
    cdef Features _batch

    cpdef extract(self, bytes message, bint labelled)
    cdef _open(self, index view)
    cdef _add_words(self, bytes source, bytes text, index share)
    cdef _add_header(self, reading)
    cdef _add_field(self, bytes name, bytes value)
    cdef _add_text(self, reading)
    cdef _add_links(self, reading)
    cdef _add_measurements(self, reading)
