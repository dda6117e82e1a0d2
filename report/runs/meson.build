report_sources += files(
  'cost_notes.c', 'debug_info.c', 'gpu_notes.c', 'job.c', 'notes.c', 'profile.c', 'run.c',
  'product_notes.c',
)
report_sources += files('idle_workers.c')
report_sources += files('shelf.c', 'steps_check.c', 'summaries.c')
