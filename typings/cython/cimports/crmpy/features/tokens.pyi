from crmpy.features.tokens import Tokens as Tokens
