from crmpy.native cimport const_u8p, index, u8, u64


cdef index find_stop(const_u8p data, index at, index end, u8 stops) noexcept
cdef index past_comment(const_u8p data, index at, index end) noexcept
cdef index past_blanks(const_u8p data, index at, index end) noexcept
cdef index read_name(const_u8p data, index at, index end, bint folds, u64 *name) noexcept
cpdef list components(bytes text)
cpdef list split_at_commas(bytes text)
