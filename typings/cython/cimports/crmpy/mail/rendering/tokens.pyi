from crmpy.mail.rendering.tokens import Tokens as Tokens
from crmpy.mail.rendering.tokens import plain_text as plain_text
