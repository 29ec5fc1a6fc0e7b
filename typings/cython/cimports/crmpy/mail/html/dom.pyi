from crmpy.mail.html.dom import Document as Document
from crmpy.mail.html.dom import attach as attach
from crmpy.mail.html.dom import attribute as attribute
from crmpy.mail.html.dom import following as following
from crmpy.mail.html.dom import tag_name as tag_name
from crmpy.mail.html.dom import value_of as value_of
