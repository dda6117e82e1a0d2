report_sources += files(
  'account.c', 'calls.c', 'charges.c', 'idle.c', 'steps.c',
  'allocator_costs.c', 'chart.c', 'copies.c', 'kernel_times.c', 'memory.c', 'model.c',
  'occupancy.c',
  'operators.c', 'tensors.c', 'range_totals.c', 'regrowth.c', 'repeats.c', 'stalls.c', 'startup.c', 'unified.c',
  'waits.c', 'marks.c', 'reservations.c', 'estimates.c',
)
