report_sources += files(
  'catalog.c', 'pack.c', 'sources.c', 'stream.c',
)
