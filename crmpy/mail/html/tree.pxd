cimport cython

from crmpy.mail.html.dom cimport Document
from crmpy.mail.html.nesting cimport OpenElements
from crmpy.mail.html.structs cimport Node
from crmpy.mail.html.tokens cimport Tokenizer
from crmpy.mail.text cimport TextWriter
from crmpy.native cimport i32, index, u32, u64


@cython.final
cdef class Tree:
    cdef Document document
    cdef TextWriter rest
    cdef Tokenizer _tokens
    cdef OpenElements nesting
    cdef bint _in_body, _in_form

    cdef i32 _read_rest(self, i32 kind) except -1
    cdef Node _implied(self, const char *name) except NULL
    cdef Node _element(self) except NULL
    cdef Node _text(self, bint has_references) except NULL
    cdef i32 _add_text(self, i32 kind) except -1
    cdef i32 _add_comment(self) except -1
    cdef i32 _start(self) except -1
    cdef bint _merge(self) noexcept
    cdef i32 _make_way(self, u64 name, u32 flags) except -1
    cdef Node _paragraph(self) noexcept
    cdef i32 _start_table_part(self) except -1
    cdef i32 _fill_raw(self, Node node) except -1
    cdef i32 _end(self) except -1
    cdef _read_doctype(self)
