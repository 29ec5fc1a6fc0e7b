from crmpy.mail.html.tree import Tree as Tree
