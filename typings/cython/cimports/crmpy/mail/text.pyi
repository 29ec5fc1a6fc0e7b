from crmpy.mail.text import TextWriter as TextWriter
from crmpy.mail.text import byte_set as byte_set
from crmpy.mail.text import lowered as lowered
from crmpy.mail.text import without_bytes as without_bytes
from crmpy.mail.text import without_filler as without_filler
from crmpy.mail.text import workspace as workspace
