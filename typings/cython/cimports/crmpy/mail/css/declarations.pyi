from crmpy.mail.css.declarations import Declarations as Declarations
from crmpy.mail.css.declarations import Setting as Setting
