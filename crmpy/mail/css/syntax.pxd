from crmpy.native cimport const_u8p, index, u8, u8p, u64


cdef index find_stop(const_u8p data, index at, index end, u8 stops) noexcept
cdef index past_comment(const_u8p data, index at, index end) noexcept
cdef index past_blanks(const_u8p data, index at, index end) noexcept
cdef index read_name(const_u8p data, index at, index end, bint folds, u64 *name) noexcept
cdef index past_comments(const_u8p data, index at, index end) noexcept
cdef bint starts_name(const_u8p data, index at, index end) noexcept
cdef index unescape_all(const_u8p data, index at, index end, u8p out) noexcept
cpdef list components(bytes text)
cpdef list split_at_commas(bytes text)
