from crmpy.mail.mime.fields import FieldCursor as FieldCursor
