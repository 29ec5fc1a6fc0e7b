from crmpy.native cimport const_u8p, index

cdef index line_end(const_u8p text, index size, index at) noexcept
cdef index field_end(const_u8p text, index size, index line) noexcept
cdef bint ends_header(const_u8p text, index size, index line) noexcept
cdef index past_mark(const_u8p text, index size, index line) noexcept
cdef index colon_of(const_u8p text, index size, index line) noexcept
cdef index past_envelope(const_u8p text, index size, index line) noexcept
cdef index first_field(const_u8p text, index size) noexcept
cdef bint is_named(const_u8p text, index size, index line, bytes name) noexcept
cdef index next_named(const_u8p text, index size, index line, bytes name) noexcept
cdef bytes trimmed(const_u8p text, index start, index end)
cdef index past_quoted(const_u8p text, index size, index at) noexcept
