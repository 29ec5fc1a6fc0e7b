from crmpy.mail.mime.field_names import FieldName as FieldName
from crmpy.mail.mime.field_names import field_name as field_name
