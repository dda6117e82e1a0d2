report_sources += files(
  'csv.c', 'events.c', 'flames.c', 'html.c', 'json.c', 'live.c', 'summary.c', 'text.c',
  'text_table.c',
)
