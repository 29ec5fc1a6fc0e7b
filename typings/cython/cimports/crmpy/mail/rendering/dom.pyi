from crmpy.mail.rendering.dom import Document as Document
from crmpy.mail.rendering.dom import attach as attach
from crmpy.mail.rendering.dom import attribute as attribute
from crmpy.mail.rendering.dom import following as following
from crmpy.mail.rendering.dom import tag_name as tag_name
from crmpy.mail.rendering.dom import value_of as value_of
