report_sources += files(
  'cost_notes.c', 'debug_info.c', 'gpu_notes.c', 'idle_workers.c', 'job.c', 'notes.c',
  'product_notes.c', 'profile.c', 'run.c', 'shelf.c', 'steps_check.c', 'summaries.c',
)
