from crmpy.mail.css.cascade cimport Style
from crmpy.mail.css.structs cimport Box
from crmpy.mail.html.structs cimport Node


cdef void open_window(Box box) noexcept
cdef void lay_out(Box box, Box parent, Node node, Style style) noexcept
