report_sources += files(
  'account.c', 'findings.c', 'frameworks.c',
  'job.c', 'kernels.c', 'memory.c', 'sections.c', 'stalls.c', 'table.c', 'time.c',
)
report_sources += files('history.c')
