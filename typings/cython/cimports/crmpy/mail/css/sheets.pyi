from crmpy.mail.css.sheets import Sheets as Sheets
