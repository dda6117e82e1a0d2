report_sources += files(
  'account.c', 'csv.c', 'events.c', 'flames.c', 'html.c', 'json.c', 'live.c', 'summary.c', 'text.c',
  'text_table.c',
)
