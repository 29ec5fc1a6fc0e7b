from crmpy.mail.css.cascade import Style as Style
