report_sources += files(
  'account.c', 'csv.c', 'events.c', 'excerpts.c', 'flames.c', 'json.c', 'live.c', 'revisit.c',
  'summary.c', 'text.c', 'text_table.c', 'gpu_account.c', 'selection.c',
  'all_clear.c', 'kernel_hints.c', 'text_account.c',
)
subdir('page')
report_sources += files('layer_diff.c', 'layer_words.c')
report_sources += files('job_summary.c', 'live_stall.c')
