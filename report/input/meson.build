report_sources += files(
  'catalog.c', 'digest.c', 'migration.c', 'pack.c', 'sources.c', 'stream.c',
)
