from crmpy.mail.rendering.names import Names as Names
