from crmpy.mail.html.names import NameTable as NameTable
