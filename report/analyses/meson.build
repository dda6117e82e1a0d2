report_sources += files(
  'attention.c', 'busy_stretches.c', 'chain_total.c', 'charges.c', 'chart.c', 'expectations.c',
  'gpu_times.c', 'host_threads.c', 'inquiry_lines.c', 'inquiry_rates.c', 'inquiry_stalls.c',
  'model.c', 'occupancy.c', 'peaks.c', 'sample_charges.c', 'tensor_kinds.c', 'tensor_lag.c',
  'tracing_cost.c', 'unit_work.c', 'unmixing.c', 'unsettled.c', 'waiting.c',
)
foreach row : fs.read('analyses.def').split('\n')
  if row.startswith('ANALYSIS(')
    report_sources += files(row.substring(9).split(',')[0] + '.c')
  endif
endforeach
