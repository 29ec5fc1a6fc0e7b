from crmpy.mail.mime.parts import Part as Part
