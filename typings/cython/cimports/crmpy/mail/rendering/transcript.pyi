from crmpy.mail.rendering.transcript import Transcript as Transcript
