from crmpy.mail.css.syntax import components as components
from crmpy.mail.css.syntax import find_stop as find_stop
from crmpy.mail.css.syntax import past_blanks as past_blanks
from crmpy.mail.css.syntax import past_comment as past_comment
from crmpy.mail.css.syntax import read_name as read_name
from crmpy.mail.css.syntax import split_at_commas as split_at_commas
