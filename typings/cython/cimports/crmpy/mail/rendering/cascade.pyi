from crmpy.mail.rendering.cascade import Style as Style
