from crmpy.mail.mime.parts import Part as Part
from crmpy.mail.mime.parts import Structure as Structure
