cimport cython

from crmpy.engines.batch cimport Features
from crmpy.engines.fused.keys cimport Keys
from crmpy.engines.numeric cimport Measurements
from crmpy.engines.fused.prose cimport Prose
from crmpy.mail.reading cimport Reading
from crmpy.native cimport index, u32s


@cython.final
cdef class Views:
    cdef readonly Keys keys
    cdef readonly u32s ends
    cdef public tuple rooms
    cdef Prose _prose, _header
    cdef Measurements _measurements
    cdef Features _batch
    cdef index _subject_end

    cpdef extract(self, bytes message, bint labelled)
    cdef _open(self, index view)
    cdef _write_prose(self, Reading reading)
    cdef _split_field(self, bytes source, bytes text)
    cdef _add_sender(self, Reading reading)
    cdef _add_structure(self, Reading reading)
    cdef _add_header(self, Reading reading)
    cdef _add_phrases(self, bytes source, list[bytes] texts, index longest)
    cdef _add_measurements(self, Reading reading)
    cdef _add_prose(self)
