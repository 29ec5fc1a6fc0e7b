from crmpy.mail.css.structs cimport Simple
from crmpy.mail.html.dom cimport Document
from crmpy.native cimport const_u8p, index


cdef index read_attribute(
    Document document, const_u8p data, index at, index end, Simple simple
) except -1
cdef index read_formula(const_u8p data, index at, index end, Simple simple) noexcept
