require ["vnd.dovecot.pipe", "copy"];

pipe :copy "crmpy-spamc" ["--learntype=spam"];
