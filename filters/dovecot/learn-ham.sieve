require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment"];

# Deleting spam does not make it good mail. Add any other name that your users' clients use.
if not environment :is "imap.mailbox" ["Trash", "Deleted Items", "Deleted Messages", "Junk"] {
  pipe :copy "crmpy-spamc" ["--learntype=ham"];
}
