report_sources += files(
  'arguments.c', 'diff.c', 'doctor.c', 'events.c', 'export.c', 'limits.c', 'pack.c', 'report.c',
  'watch.c',
)
report_sources += files('digest.c')
