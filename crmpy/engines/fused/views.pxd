cimport cython

from crmpy.engines.batch cimport Features
from crmpy.engines.fused.keys cimport Keys
from crmpy.engines.fused.prose cimport Prose
from crmpy.engines.fused.relations cimport Relations
from crmpy.engines.fused.words cimport Words
from crmpy.engines.numeric cimport Quantities
from crmpy.mail.content.reading cimport Reading
from crmpy.mail.mime.field_names cimport FieldName
from crmpy.native cimport const_u8p, const_u8s, index, u32s, u64


@cython.final
cdef class Extractor:
    cdef readonly Keys keys
    cdef readonly u32s ends, origin
    cdef readonly Reading reading
    cdef readonly Words words
    cdef readonly index subject_words, edition
    cdef readonly u64 digest
    cdef readonly bint is_partly_unrendered
    cdef readonly u32s rooms
    cdef Prose _prose, _header
    cdef Words _phrase
    cdef Quantities _quantities
    cdef Features _batch
    cdef index _subject_end
    cdef readonly bytes passage
    cdef bytes _last, _unread
    cdef readonly bytes sender, answered
    cdef readonly Relations relations
    cdef const_u8s _ids

    cpdef extract(self, bytes message, bint labelled)
    cdef read(self)
    cpdef bint has_header(self) noexcept
    cpdef bint is_from_a_group(self) except -1
    cdef bint is_sent_to_its_sender(self) except -1
    cpdef replace_text(self, bytes passage)
    cdef _open(self, index view)
    cdef _write_prose(self)
    cdef _add_field(self, bytes source, bytes text, bint pairs, index share=*)
    cdef _add_span(self, bytes source, const_u8p text, index size, bint pairs, index share)
    cdef _add_sender(self)
    cdef _add_structure(self)
    cdef _add_header(self)
    cdef _add_named(self, index place)
    cdef _add_phrases(self, bytes source, list[bytes] texts, index longest)
    cdef _add_measurements(self)
    cdef _add_subject(self)
    cdef _add_asides(self)
    cdef _add_text(self, Words words, index size)
    cdef u64 _digest(self) noexcept
