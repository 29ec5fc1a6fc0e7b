from crmpy.mail.rendering.selectors import Selector as Selector
from crmpy.mail.rendering.selectors import specificity as specificity
