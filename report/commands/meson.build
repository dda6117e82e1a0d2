report_sources += files(
  'arguments.c', 'diff.c', 'digest.c', 'doctor.c', 'epilogue.c', 'events.c', 'export.c', 'follow.c',
  'gate.c', 'gate_facts.c', 'limits.c', 'pack.c', 'report.c', 'trial_trace.c', 'watch.c',
)
