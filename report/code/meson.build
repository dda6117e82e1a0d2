report_sources += files(
  'causes.c', 'doubles.c', 'doubts.c', 'facts.c', 'footprint.c', 'functions.c', 'launches.c',
  'loops.c', 'opcodes.c', 'requests.c', 'sass.c', 'survey.c', 'warp.c', 'warp_arithmetic.c',
  'warp_logic.c', 'warp_operations.c', 'warp_walk.c',
)
