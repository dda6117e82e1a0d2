report_sources += files('functions.c', 'loops.c', 'opcodes.c', 'sass.c')
