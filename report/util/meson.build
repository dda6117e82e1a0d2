report_sources += files(
  'arena.c', 'carry.c', 'escape.c', 'figures.c', 'json.c', 'map.c', 'output.c', 'progress.c',
  'pasted.c', 'side_table.c', 'state_schema.c',
)
report_sources += files('parallel.c')
