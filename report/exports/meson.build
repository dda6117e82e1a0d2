report_sources += files(
  'folded.c', 'perfetto.c', 'sqlite.c',
)
