from crmpy.engines.classic.tokens import Tokens as Tokens
