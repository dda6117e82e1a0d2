report_sources += files(
  'folded.c', 'perfetto/launches.c', 'perfetto/perfetto.c', 'perfetto/ranges.c',
  'perfetto/samples.c', 'perfetto/steps.c', 'perfetto/tracks.c',
  'sqlite/database.c', 'sqlite/sections.c', 'sqlite/sqlite.c',
)
report_sources += files('perfetto/layers.c')
report_sources += files('dataset.c')
