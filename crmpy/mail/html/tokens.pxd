cimport cython

from crmpy.mail.html.dom cimport Document
from crmpy.mail.html.structs cimport Attribute, Node
from crmpy.mail.text cimport TextWriter
from crmpy.native cimport const_u8p, i32, index, u8, u32, u64


@cython.final
cdef class Tokenizer:
    cdef bytes _source
    cdef Document _document
    cdef const_u8p data
    cdef index size, at, start, end
    cdef u64 name, _wanted
    cdef u32 flags
    cdef Attribute attributes
    cdef bint is_closed, in_foreign, keeps_attributes

    cdef i32 advance(self) except -1
    cdef inline bint _opens_markup(self, index at) noexcept
    cdef i32 _read_declaration(self) noexcept
    cdef index _find_closer(self, index at, u8 doubled) noexcept
    cdef i32 _read_tag(self, index at, i32 kind) except -1
    cdef i32 _keep(self, u64 name, index start, index end) except -1
    cdef Attribute find_attribute(self, Node node, u64 name) except? NULL
    cdef void read_raw_text(self) noexcept
    cdef i32 write_plainly(self, i32 kind, TextWriter writer) except -1


cpdef bytes plain_text(bytes source)
