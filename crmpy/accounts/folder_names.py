"""The usual names of special folders, in many languages, each as `plain` spells it."""

import unicodedata

# Of a name that is compared. Normalizing takes time in the square of a run of accents.
LONGEST = 1000


def plain(name: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name[:LONGEST].casefold())))


def _names(text: str) -> frozenset[str]:
    return frozenset(map(plain, text.split(",")))


INBOX = _names("""
    inbox, posteingang, boîte de réception, recibidos, bandeja de entrada,
    posta in arrivo, caixa de entrada, postvak in, inkorgen, odebrane, входящие, 受信トレイ,
    收件箱, 받은편지함
""")
JUNK = _names("""
    junk, spam, junk mail, junk email, spambox, probably spam, caughtspam, spamverdacht,
    unerwünscht, werbung unerwünscht, indésirables, courrier indésirable,
    éléments indésirables, pourriel, pourriels, correo no deseado, no deseado,
    correo basura, posta indesiderata, indesiderata, lixo eletrônico, e-mail de lixo,
    ongewenste e-mail, ongewenst, skräppost, uønsket mail, uønsket e-post, søppelpost,
    roskaposti, wiadomości-śmieci, niechciane, nevyžádaná pošta, levélszemét, gereksiz,
    önemsiz e-posta, istenmeyen, спам, нежелательная почта, ανεπιθύμητα, 迷惑メール, 垃圾邮件,
    垃圾郵件, 스팸, 스팸함, 정크 메일
""")
# Yahoo's name for Junk, and other people's for their newsletters.
BULK = _names("bulk, bulk mail")
UNSURE = _names("unsure, junk unsure, spam unsure")
NOT_JUNK = _names("ham, good, not spam, non-spam, not junk")
TRASH = _names("""
    trash, bin, deleted, deleted items, deleted messages, recycle bin, wastebasket,
    papierkorb, gelöscht, gelöschte elemente, gelöschte objekte, corbeille,
    éléments supprimés, papelera, elementos eliminados, cestino, posta eliminata,
    lixeira, lixo, itens excluídos, itens eliminados, prullenbak, prullenmand,
    verwijderde items, papperskorg, papperskorgen, borttaget, papirkurv, slettet post,
    slettede elementer, roskakori, poistetut, kosz, elementy usunięte, koš,
    odstraněná pošta, kuka, törölt elemek, çöp kutusu, silinmiş öğeler, корзина,
    удаленные, кошик, κάδος απορριμμάτων, ゴミ箱, ごみ箱,
    削除済みアイテム, 已删除, 已删除邮件, 垃圾桶, 휴지통,
    지운 편지함
""")
SENT = _names("""
    sent, sent items, sent mail, sent messages, gesendet, gesendete elemente,
    gesendete objekte, envoyés, éléments envoyés, messages envoyés, enviados,
    elementos enviados, posta inviata, inviata, itens enviados, verzonden,
    verzonden items, skickat, sendt, sendt post, lähetetyt, wysłane, odeslaná pošta,
    elküldött elemek, gönderilenler, отправленные, 送信済み, 送信済みアイテム, 已发送, 보낸편지함
""")
ALL = _names("""
    all mail, alle nachrichten, tous les messages, tutti i messaggi, alle e-mail,
    вся почта, すべてのメール, 所有邮件
""")
IGNORED = _names("""
    drafts, draft, outbox, unsent messages, sendlater, scheduled, templates, starred,
    important, virtual, expunged, quarantine, entwürfe, postausgang, brouillons,
    borradores, bozze, rascunhos, concepten, utkast, kladder, luonnokset, kopie robocze,
    koncepty, piszkozatok, taslaklar, черновики, 下書き, 草稿, 草稿箱, 임시보관함,
    snoozed, recovered messages, 病毒文件夹, 广告邮件
""")
# What Exchange and iCloud list as folders, though they hold no mail.
NOT_MAIL = _names("""
    calendar, contacts, suggested contacts, tasks, notes, journal, conversation history,
    sync issues, rss feeds, rss subscriptions, kalender, kontakte, aufgaben, notizen,
    synchronisierungsprobleme, verlauf der unterhaltung, aufgezeichnete unterhaltungen,
    calendrier, tâches, problèmes de synchronisation, historique des conversations, calendario,
    contactos, tareas, notas, diario, problemas de sincronización, historial de conversaciones,
    contatti, attività, note, problemi di sincronizzazione, calendário, contatos, tarefas,
    problemas de sincronização, contactpersonen, taken, notities, logboek,
    synchronisatieproblemen, kontakter, uppgifter, anteckningar, kalendarz, kontakty, zadania,
    notatki, календарь, контакты, задачи, заметки, ошибки синхронизации, 予定表, 連絡先, タスク,
    メモ, 同期の問題, 日历, 联系人, 任务, 便笺, 同步问题
""")
