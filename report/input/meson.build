report_sources += files(
  'catalog.c', 'digest.c', 'pack.c', 'sources.c', 'stream.c',
)
