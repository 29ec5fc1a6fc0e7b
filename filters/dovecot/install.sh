#!/bin/sh
# Dovecot 2.3 or 2.4, with Sieve: judge mail as it is delivered, file spam in Junk, and learn from
# what each user moves into Junk, or out of it.
#
#   crmpy serve --spamd 127.0.0.1:7830 --allow-tell
#
# Run this as root, in its folder. It needs spamc and dovecot-sieve. It adds to the Sieve settings
# that you have, such as rspamd's. To turn it off, remove conf.d/99-crmpy.conf and reload.
set -eu
cd "$(dirname "$0")"

ours=/etc/dovecot/crmpy
conf=/etc/dovecot/conf.d/99-crmpy.conf
umask 022
rm -f $conf
install -d $ours
rm -f $ours/*.sieve $ours/*.svbin
install -m 644 judge.sieve learn.sieve $ours
install -m 755 crmpy-spamc $ours

case $(dovecot --version) in
  2.3*) section=plugin/ ;;
  *) section= ;;
esac
setting() { doveconf -h "$section$1" 2>/dev/null || true; }

# Sieve runs programs from one folder only, so if that is chosen already, ours goes there.
programs() {
  folder=$(setting "sieve_$1_bin_dir")
  [ -d "$folder" ] || folder=$ours
  [ "$folder" = $ours ] || ln -sf $ours/crmpy-spamc "$folder"
  echo "sieve_$1_bin_dir = $folder"
}

# Dovecot 2.3 numbers its rules without gaps, and skips a second one for the same move.
rule_for_2_3() {
  number=1 slot=before
  while rule=imapsieve_mailbox$number && name=$(setting ${rule}_name) && [ -n "$name" ]; do
    [ "$name/$(setting ${rule}_from)" = "*/" ] && break
    number=$((number + 1))
  done
  [ -z "$(setting ${rule}_before)" ] || slot=after
  echo "plugin {"
  if [ -z "$name" ]; then
    echo "  ${rule}_name = *"
    echo "  ${rule}_causes = COPY APPEND"
  fi
  echo "  ${rule}_$slot = file:$ours/learn.sieve"
  echo "}"
}

settings_for_2_3() {
  before=
  while [ -n "$(setting "sieve_before$before")" ]; do before=$((${before:-1} + 1)); done
  cat <<END
protocol lda {
  mail_plugins = \$mail_plugins sieve
}
protocol lmtp {
  mail_plugins = \$mail_plugins sieve
}
protocol imap {
  mail_plugins = \$mail_plugins imap_sieve
}
plugin {
  sieve_plugins = $(setting sieve_plugins) sieve_extprograms sieve_imapsieve
  sieve_global_extensions = $(setting sieve_global_extensions) +vnd.dovecot.filter +vnd.dovecot.pipe +special-use
  $(programs filter)
  $(programs pipe)
  sieve_filter_exec_timeout = 60s
  sieve_pipe_exec_timeout = 60s
  sieve_before$before = $ours/judge.sieve
}
END
}

settings_for_2_4() {
  cat <<END
protocol lda {
  mail_plugins {
    sieve = yes
  }
}
protocol lmtp {
  mail_plugins {
    sieve = yes
  }
}
protocol imap {
  mail_plugins {
    imap_sieve = yes
  }
}
sieve_plugins {
  sieve_extprograms = yes
  sieve_imapsieve = yes
}
sieve_global_extensions {
  vnd.dovecot.filter = yes
  vnd.dovecot.pipe = yes
  special-use = yes
}
$(programs filter)
$(programs pipe)
sieve_filter_exec_timeout = 60s
sieve_pipe_exec_timeout = 60s

sieve_script crmpy-judge {
  type = before
  path = $ours/judge.sieve
}
sieve_script crmpy-learn {
  type = before
  cause = copy append
  path = $ours/learn.sieve
}
END
}

# Each part is written whole, since the next reads the settings as they then stand.
add() { echo "$1" >> $conf; }
if [ -n "$section" ]; then
  add "$(settings_for_2_3)"
  add "$(rule_for_2_3)"
else
  add "$(settings_for_2_4)"
fi
# Many mail readers hide a folder that is not subscribed, as a new Junk would be.
add "lda_mailbox_autosubscribe = yes"
doveadm reload
# Users may not write the compiled scripts themselves.
sievec $ours
