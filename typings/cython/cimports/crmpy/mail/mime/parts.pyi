from crmpy.mail.mime.parts import Part as Part
from crmpy.mail.mime.parts import PartFinder as PartFinder
