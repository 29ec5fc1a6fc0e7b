from crmpy.mail.text import Writer as Writer
from crmpy.mail.text import without_filler as without_filler
