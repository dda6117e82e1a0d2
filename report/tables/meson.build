report_sources += files(
  'findings.c', 'job.c', 'kernels.c', 'memory.c', 'sections.c', 'table.c', 'time.c',
)
