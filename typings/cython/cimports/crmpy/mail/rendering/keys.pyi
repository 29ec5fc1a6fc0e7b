from crmpy.mail.rendering.keys import Keys as Keys
