report_sources += files(
  'arena.c', 'carry.c', 'escape.c', 'figures.c', 'json.c', 'map.c', 'output.c', 'parallel.c',
  'pasted.c', 'progress.c', 'side_table.c', 'state_schema.c',
)
