from crmpy.mail.reading import Reading as Reading
