cimport cython

from crmpy.engines.fused.words cimport Words
from crmpy.engines.hashing cimport Scheme
from crmpy.native cimport const_u8p, index, u16s, u64, u64p, u64s


@cython.final
cdef class Keys:
    cdef readonly u64s keys
    cdef readonly index count
    cdef readonly list labels
    cdef readonly Scheme scheme
    cdef public bytes source
    cdef u16s _seen, _taken
    cdef u64s _staged
    cdef index _limit
    cdef u64 _salt

    cpdef clear(self, bint labelled)
    cdef truncate(self, index count)
    cpdef open_view(self, index view_id, index room)
    cdef bint is_full(self) noexcept
    cdef narrow(self, index room)
    cdef inline index _add_staged(self, index staged) noexcept
    cdef inline _label_words(self, index added, Words words, index first, index more)
    cdef _label(self, const_u8p text, index start, index end)
    cdef add_key(self, u64 key, bytes label)
    cdef void add_unlabelled(self, u64p keys, index count) noexcept
    cdef u64 _whole(self, bytes text) except? 0
    cpdef add_whole(self, bytes text, bytes label=*)
    cpdef u64 key_of_whole(self, index view_id, bytes text) except? 0
    cdef add_words(self, Words words, index first, index last)
    cdef add_pairs(self, Words words, index first, index last)
    cdef void list_words(self, index view_id, Words words, index first, index last) noexcept
    cdef add_grams(self, const_u8p text, index size)
    cdef _label_gram(self, const_u8p text, index size, index gram)
