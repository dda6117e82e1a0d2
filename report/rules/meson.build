report_sources += files('advice.c', 'free_run.c', 'kernel_stacks.c', 'needs.c', 'rows.c', 'rule.c', 'rules.c', 'suppress.c', 'verdict.c')
report_sources += files('chain_findings.c', 'doubts.c')
foreach row : fs.read('rules.def').split('\n')
  if row.startswith('RULE(')
    report_sources += files(row.substring(5).split(',')[0] + '.c')
  elif row.startswith('JOB_RULE(')
    report_sources += files('../job/rules' / row.substring(9).split(',')[0] + '.c')
  endif
endforeach
report_sources += files('kernel_changes.c', 'kernel_limits.c', 'kernel_savings.c')
report_sources += files('gpu_pace.c', 'matmul_gain.c')
report_sources += files('worker_advice.c')
report_sources += files('local_cost.c')
