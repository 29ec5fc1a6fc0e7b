from crmpy.mail.html.entities import put_character as put_character
from crmpy.mail.html.entities import unescape as unescape
