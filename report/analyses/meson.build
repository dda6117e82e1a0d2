report_sources += files(
  'busy_stretches.c', 'charges.c', 'chart.c', 'host_threads.c', 'tracing_cost.c', 'model.c', 'occupancy.c', 'peaks.c',
  'sample_charges.c',
  'unmixing.c', 'unsettled.c', 'expectations.c',
)
report_sources += files('attention.c', 'chain_total.c', 'tensor_lag.c')
foreach row : fs.read('analyses.def').split('\n')
  if row.startswith('ANALYSIS(')
    report_sources += files(row.substring(9).split(',')[0] + '.c')
  endif
endforeach
report_sources += files('inquiry_lines.c', 'inquiry_rates.c', 'inquiry_stalls.c')
report_sources += files('tensor_kinds.c')
report_sources += files('gpu_times.c', 'waiting.c')
report_sources += files('unit_work.c')
