from crmpy.mail.css.selector_arguments import read_attribute as read_attribute
from crmpy.mail.css.selector_arguments import read_formula as read_formula
