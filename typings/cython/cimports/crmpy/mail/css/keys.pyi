from crmpy.mail.css.keys import Keys as Keys
