from crmpy.mail.css.selectors import Selector as Selector
