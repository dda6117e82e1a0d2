report_sources += files(
  'attendance.c', 'exchanges.c', 'gpus.c', 'rank.c', 'remarks.c', 'spreads.c', 'stages.c', 'verdicts.c',
)
