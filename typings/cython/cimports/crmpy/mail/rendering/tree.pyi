from crmpy.mail.rendering.tree import Tree as Tree
