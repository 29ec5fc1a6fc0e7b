from crmpy.mail.rendering.entities import put_character as put_character
from crmpy.mail.rendering.entities import unescape as unescape
