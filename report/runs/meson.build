report_sources += files(
  'comparison.c', 'job.c', 'job_remarks.c', 'notes.c', 'profile.c', 'run.c',
)
