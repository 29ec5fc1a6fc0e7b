cimport cython

from crmpy.native cimport index


@cython.final
cdef class Work:
    cdef readonly index left

    # Whether the steps were within the limit.
    cdef inline bint spend(self, index steps) noexcept:
        self.left -= steps
        return self.left >= 0

    # How many things at this price an extra may have: a large attachment must not use up the rest.
    cdef inline index share(self, index price) noexcept:
        return max(self.left, 0) // 3 // price

    cdef inline void spend_all(self) noexcept:
        self.left = -1

    cdef inline bint is_spent(self) noexcept:
        return self.left < 0
