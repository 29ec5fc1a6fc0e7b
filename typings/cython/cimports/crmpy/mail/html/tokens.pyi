from crmpy.mail.html.tokens import Tokens as Tokens
from crmpy.mail.html.tokens import plain_text as plain_text
