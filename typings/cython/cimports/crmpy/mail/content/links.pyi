from crmpy.mail.content.links import Links as Links
from crmpy.mail.content.links import unwrapped as unwrapped
