require ["vnd.dovecot.pipe", "vnd.dovecot.imapsieve", "imapsieve", "copy", "environment",
         "variables", "regex", "special-use"];

# Mail that is put into a junk folder is spam. Mail that leaves one is good, unless it is thrown
# away. A folder is known by its special use, or else by its name.

set "junk" "^(inbox[./])?(junk|spam|junk[ -]?(e-?)?mail|spambox|spamverdacht)$";

if environment :matches "imap.mailbox" "*" { set "to" "${1}"; }
if environment :matches "vnd.dovecot.mailbox-from" "*" { set "from" "${1}"; }
if environment :is "imap.cause" "APPEND" { set "from" ""; }
set :lower "to_name" "${to}";
set :lower "from_name" "${from}";

if anyof(string :regex "${to_name}" "${junk}", specialuse_exists "${to}" "\\Junk") {
  set "to_junk" "yes";
}
if not string :is "${from}" "" {
  if anyof(string :regex "${from_name}" "${junk}", specialuse_exists "${from}" "\\Junk") {
    set "from_junk" "yes";
  }
}

if string :is "${to_junk}" "${from_junk}" {
  stop;
}
if string :is "${to_junk}" "yes" {
  pipe :copy "crmpy-spamc" ["--learntype=spam"];
} elsif specialuse_exists "${to}" "\\Archive" {
  pipe :copy "crmpy-spamc" ["--learntype=ham"];
} elsif not anyof(
  specialuse_exists "${to}" "\\Trash",
  string :contains "${to_name}" [
    "trash", "delet", "recycle", "wastebasket", "expunged", "papierkorb", "corbeille", "papelera",
    "elimina", "cestino", "lixo", "lixeira", "prullen", "verwijderd", "papperskorg", "borttaget",
    "papirkurv", "slettet", "slettede", "roska", "poistetut", "kosz", "kuka",
    "junk", "spam", "bulk", "unsure", "quarantine", "pourriel", "deseado", "basura", "indesider",
    "ongewenst", "niechciane", "gereksiz", "istenmeyen"],
  string :regex "${to_name}" "^(inbox[./])?(bin$|sent|draft|outbox)",
  # Sieve cannot compare names in other alphabets, and this may be Trash's.
  string :regex "${to_name}" "[^ -~]"
) {
  pipe :copy "crmpy-spamc" ["--learntype=ham"];
}
