report_sources += files(
  'dataset.c', 'folded.c', 'perfetto/launches.c', 'perfetto/layers.c', 'perfetto/perfetto.c',
  'perfetto/ranges.c', 'perfetto/samples.c', 'perfetto/steps.c', 'perfetto/tracks.c',
  'sqlite/database.c', 'sqlite/sections.c', 'sqlite/sqlite.c',
)
