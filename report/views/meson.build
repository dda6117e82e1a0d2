report_sources += files(
  'account.c', 'all_clear.c', 'csv.c', 'events.c', 'excerpts.c', 'flames.c', 'gpu_account.c',
  'job_summary.c', 'json.c', 'kernel_hints.c', 'layer_diff.c', 'layer_words.c', 'live.c',
  'live_stall.c', 'revisit.c', 'selection.c', 'summary.c', 'text.c', 'text_account.c',
  'text_table.c',
)
subdir('page')
