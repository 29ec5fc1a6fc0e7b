from crmpy.mail.html.nesting import OpenElements as OpenElements
