report_sources += files('facts.c', 'functions.c', 'loops.c', 'opcodes.c', 'sass.c')
report_sources += files(
  'causes.c', 'doubles.c', 'requests.c', 'warp.c', 'warp_arithmetic.c', 'warp_logic.c',
  'warp_operations.c', 'warp_walk.c',
)
report_sources += files('doubts.c', 'footprint.c', 'launches.c', 'survey.c')
