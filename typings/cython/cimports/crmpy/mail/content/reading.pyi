from crmpy.mail.content.reading import Reading as Reading
