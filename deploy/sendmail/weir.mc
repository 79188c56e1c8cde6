dnl # Add to sendmail.mc, ahead of any filter that signs. Then rebuild sendmail.cf and restart.
dnl # There is no F= flag, so that mail keeps flowing when Weir is down.
INPUT_MAIL_FILTER(`weir', `S=inet:8895@127.0.0.1')dnl
