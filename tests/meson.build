subdir('unit')
subdir('reading')
if has_profiler
  subdir('sim')
  subdir('e2e')
endif
