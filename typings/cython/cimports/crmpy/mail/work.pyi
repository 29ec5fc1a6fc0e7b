from crmpy.mail.work import Work as Work
