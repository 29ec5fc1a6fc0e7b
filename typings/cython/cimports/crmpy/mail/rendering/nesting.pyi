from crmpy.mail.rendering.nesting import Nesting as Nesting
