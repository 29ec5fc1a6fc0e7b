from crmpy.mail.links import Links as Links
