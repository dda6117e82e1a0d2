report_sources += files(
  'account.c', 'allocator_costs.c', 'calls.c', 'charges.c', 'chart.c', 'copies.c', 'estimates.c',
  'host_threads.c', 'idle.c', 'kernel_times.c', 'marks.c', 'memory.c', 'model.c', 'occupancy.c',
  'operators.c', 'range_totals.c', 'regrowth.c', 'repeats.c', 'reservations.c', 'sample_charges.c',
  'stalls.c', 'startup.c', 'steps.c', 'tensors.c', 'unified.c', 'waits.c',
)
