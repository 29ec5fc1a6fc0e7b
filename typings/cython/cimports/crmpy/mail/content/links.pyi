from crmpy.mail.content.links import Links as Links
