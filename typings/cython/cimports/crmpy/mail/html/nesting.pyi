from crmpy.mail.html.nesting import Nesting as Nesting
