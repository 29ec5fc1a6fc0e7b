from crmpy.mail.content.transcript import Transcript as Transcript
