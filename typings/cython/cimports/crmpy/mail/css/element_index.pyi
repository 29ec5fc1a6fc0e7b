from crmpy.mail.css.element_index import ElementIndex as ElementIndex
