require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment"];

# Only the inbox means good mail: any other folder may be a trash folder by another name.
if environment :is "imap.mailbox" "INBOX" {
  pipe :copy "crmpy-spamc" ["--learntype=ham"];
}
