report_sources += files('slow_lines.c')
report_sources += files('loader_workers.c')
report_sources += files(
  'account.c', 'comparison.c', 'findings.c', 'frameworks.c', 'gpu_use.c', 'history.c', 'job.c', 'kernels.c',
  'memory.c', 'pool.c', 'process.c', 'sections.c', 'stalls.c', 'table.c', 'time.c', 'unified.c',
  'kernel_code.c', 'step_time.c',
)
report_sources += files('products.c', 'step_speed.c')
report_sources += files('layer_changes.c', 'layers.c')
report_sources += files('communication.c')
