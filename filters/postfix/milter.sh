#!/bin/sh
# Postfix, with crmpy as a milter: the shortest set-up, and the mail is queued only once.
#
#   crmpy serve --milter 127.0.0.1:7831
#
# Run this as root, or paste it into root's shell. It adds crmpy after the milters that you have,
# such as OpenDKIM and rspamd. To turn it off, take crmpy's braces out of main.cf and reload.
# While crmpy is down senders try again later; default_action=accept would let mail by untagged.

milter='{ inet:127.0.0.1:7831, default_action=tempfail }'

if ! postconf -h smtpd_milters | grep -qF 127.0.0.1:7831; then
  # non_smtpd_milters often follows smtpd_milters. That mail is your own, so it keeps what it has.
  postconf -e "smtpd_milters = $(postconf -h smtpd_milters) $milter" \
    "non_smtpd_milters = $(postconf -hx non_smtpd_milters)"
fi

# Only if outside mail arrives through sendmail(1), as from fetchmail. A refusal is then a bounce,
# so start crmpy with --after-queue.
#postconf -e "non_smtpd_milters = $(postconf -h non_smtpd_milters) $milter"

postfix reload
