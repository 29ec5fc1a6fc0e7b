from crmpy.mail.rendering.declarations import Declarations as Declarations
from crmpy.mail.rendering.declarations import Setting as Setting
