require ["vnd.dovecot.filter", "fileinto", "mailbox", "special-use"];

# Sieve cannot defer: while crmpy is down, mail is delivered as it came, and not filed.
# Mail that the mail server has had judged is judged again, by this one user's training.
if filter "crmpy-spamc" {
  if header :matches "X-CRM114-Status" "SPAM*" {
    fileinto :specialuse "\\Junk" :create "Junk";
    stop;
  }
}
