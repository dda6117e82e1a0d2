report_sources += files('advice.c', 'rule.c', 'rules.c', 'suppress.c', 'verdict.c')
foreach row : fs.read('rules.def').split('\n')
  if row.startswith('RULE(')
    report_sources += files(row.substring(5, -1) + '.c')
  endif
endforeach
