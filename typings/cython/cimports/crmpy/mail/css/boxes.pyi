from crmpy.mail.css.boxes import lay_out as lay_out
from crmpy.mail.css.boxes import open_window as open_window
