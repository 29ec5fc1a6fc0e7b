from crmpy.mail.rendering.sheets import Sheets as Sheets
