report_sources += files(
  'allocations.c', 'cut.c', 'kernels.c', 'lines.c', 'replay.c', 'resume.c', 'scopes.c',
  'timelines.c', 'words.c',
)
