from crmpy.mail.parts import Part as Part
