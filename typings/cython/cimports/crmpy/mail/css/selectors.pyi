from crmpy.mail.css.selectors import Selector as Selector
from crmpy.mail.css.selectors import specificity as specificity
