report_sources += files(
  'account.c', 'communication.c', 'comparison.c', 'findings.c', 'frameworks.c', 'gpu_use.c',
  'history.c', 'job.c', 'kernel_code.c', 'kernels.c', 'layer_changes.c', 'layers.c',
  'loader_workers.c', 'memory.c', 'pool.c', 'process.c', 'products.c', 'sections.c', 'slow_lines.c',
  'stalls.c', 'step_speed.c', 'step_time.c', 'table.c', 'time.c', 'unified.c',
)
