from crmpy.mail.css.matching import Matcher as Matcher
