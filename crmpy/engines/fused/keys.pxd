cimport cython

from crmpy.engines.hashing cimport Scheme
from crmpy.native cimport const_u8p, index, u8s, u32s, u64, u64s


@cython.final
cdef class Keys:
    cdef readonly u64s keys
    cdef readonly index count
    cdef readonly list labels
    cdef readonly Scheme scheme
    cdef public bytes source
    cdef u32s _seen
    cdef index _limit
    cdef u64 _salt
    cdef u64s _hashes
    cdef u32s _starts, _ends
    cdef index _words
    cdef const_u8p _text
    cdef bytes _letters
    cdef u8s _lower

    cpdef clear(self, bint labelled)
    cpdef open_view(self, index view, index room)
    cdef inline bint _add(self, u64 key) noexcept
    cdef _label(self, const_u8p text, index start, index end)
    cdef add_key(self, u64 key, bytes label)
    cdef add_whole(self, bytes text)
    cdef split(self, const_u8p text, index size, bint punctuation)
    cdef add_words(self)
    cdef add_pairs(self)
    cdef add_grams(self, const_u8p text, index size)
    cdef _label_gram(self, const_u8p text, index size, index gram)
