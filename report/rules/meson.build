report_sources += files(
  'advice.c', 'chain_findings.c', 'doubts.c', 'free_run.c', 'gpu_pace.c', 'kernel_changes.c',
  'kernel_limits.c', 'kernel_savings.c', 'kernel_stacks.c', 'local_cost.c', 'matmul_gain.c',
  'needs.c', 'rows.c', 'rule.c', 'rules.c', 'suppress.c', 'verdict.c', 'worker_advice.c',
)
foreach row : fs.read('rules.def').split('\n')
  if row.startswith('RULE(')
    report_sources += files(row.substring(5).split(',')[0] + '.c')
  elif row.startswith('JOB_RULE(')
    report_sources += files('../job/rules' / row.substring(9).split(',')[0] + '.c')
  endif
endforeach
