report_sources += files('facts.c', 'functions.c', 'loops.c', 'opcodes.c', 'sass.c')
