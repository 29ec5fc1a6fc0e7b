from crmpy.mail.html.names import Names as Names
