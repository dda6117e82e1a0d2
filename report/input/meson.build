report_sources += files(
  'catalog.c', 'digest.c', 'migration.c', 'pack.c', 'parts.c', 'sources.c', 'stream.c',
)
