report_sources += files(
  'allocations.c', 'callers.c', 'cut.c', 'kernels.c', 'lines.c', 'replay.c', 'resume.c', 'scopes.c',
  'timelines.c', 'words.c',
)
