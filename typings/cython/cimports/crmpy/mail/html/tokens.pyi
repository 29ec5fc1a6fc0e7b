from crmpy.mail.html.tokens import Tokenizer as Tokenizer
from crmpy.mail.html.tokens import plain_text as plain_text
