# What the scanners of mail, HTML and CSS share. typings/ repeats it for mypy.

from libc.string cimport memchr, memcmp, strlen

from crmpy.native cimport const_u8p, index, u8, u64


cdef enum:
    NO_GAP, WORD_GAP, LINE_GAP, PARAGRAPH_GAP


cdef inline index find_byte(const_u8p data, u8 byte, index start, index end) noexcept:
    cdef const_u8p found = <const_u8p>memchr(data + start, byte, end - start) if start < end else NULL
    return found - data if found else end

# Where a short word starts, or `end`. It spares a call to a method of `bytes`.
cdef inline index find_word(const_u8p data, const char *word, index start, index end) noexcept:
    cdef index last = end - <index>strlen(word) + 1
    start = find_byte(data, word[0], start, last)
    while start < last:
        if not memcmp(data + start, word, strlen(word)):
            return start
        start = find_byte(data, word[0], start + 1, last)
    return end


cdef inline bint has_word(bytes text, const char *word) except -1:
    return find_word(text, word, 0, len(text)) < len(text)


cdef inline bint is_blank(u8 byte) noexcept:
    return byte == 32 or byte == 10 or byte == 9 or byte == 13 or byte == 12

cdef inline bint is_letter(u8 byte) noexcept:
    return <u8>((byte | 32) - 97) < 26

cdef inline bint is_digit(u8 byte) noexcept:
    return <u8>(byte - 48) < 10

cdef inline int hex_value(u8 byte) noexcept:
    return byte - 48 if is_digit(byte) else (byte | 32) - 87 if 97 <= (byte | 32) <= 102 else -1

cdef inline u8 lower(u8 byte) noexcept:
    return byte | (<u8>(byte - 65) < 26) << 5

# Whether the text starts with a lower-case word, in any case. The text must end in a zero.
cdef inline bint starts_with(const_u8p data, const char *word) noexcept:
    cdef size_t at
    for at in range(strlen(word)):
        if lower(data[at]) != <u8>word[at]:
            return False
    return True

# Names are compared as FNV-1a hashes. The C compiler works out `named` for a literal.
cdef inline u64 extended(u64 name, u8 byte) noexcept:
    return (name ^ byte) * 0x100000001B3ULL

cdef inline u64 named(const char *word) noexcept:
    cdef u64 name = 0xCBF29CE484222325ULL
    cdef size_t at
    for at in range(strlen(word)):
        name = extended(name, word[at])
    return name
