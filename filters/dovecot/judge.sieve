require ["vnd.dovecot.filter", "fileinto", "mailbox"];

# Sieve cannot defer: while crmpy is down, mail is delivered as it came, and not filed.
# If the mail server has already had it judged, keep only the inner test.
if filter "crmpy-spamc" {
  if header :matches "X-CRM114-Status" "SPAM*" {
    fileinto :create "Junk";
    stop;
  }
}
