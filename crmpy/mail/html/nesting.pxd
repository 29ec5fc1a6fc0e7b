cimport cython

from crmpy.mail.html.dom cimport Document
from crmpy.mail.html.structs cimport Node
from crmpy.mail.work cimport Work
from crmpy.native cimport i32, index, u32, u64


@cython.final
cdef class OpenElements:
    cdef Document _document
    cdef Work _work
    cdef Node current, latest
    cdef index _depth
    cdef u32 *_counts

    cdef void place(self, Node node, Node parent) noexcept
    cdef void push(self, Node node) noexcept
    cdef void _open_inside(self, Node node, Node outer) noexcept
    cdef void remove(self, Node node) noexcept
    cdef void close(self, Node node) noexcept
    cdef Node find(self, u64 name, u32 barriers) noexcept
    cdef Node find_outside(self, u64 name, u64 barrier, u64 other_barrier) noexcept
    cdef void close_item(self, u64 name, u64 other) noexcept
    cdef void enter(self, Node node) noexcept
    cdef Node nearest(self, u32 flags) noexcept
    cdef void activate(self, Node node) noexcept
    cdef void _list_after(self, Node node, Node earlier) noexcept
    cdef void deactivate(self, Node node) noexcept
    cdef Node find_active(self, u64 name) noexcept
    cdef i32 reopen(self) except -1
    cdef i32 end_formatting(self, Node element) except -1
    cdef Node _adopt(self, Node element, Node block) except NULL
