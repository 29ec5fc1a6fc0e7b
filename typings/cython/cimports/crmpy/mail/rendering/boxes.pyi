from crmpy.mail.rendering.boxes import lay_out as lay_out
from crmpy.mail.rendering.boxes import open_window as open_window
