report_dependencies += dependency('zlib')
report_sources += files(
  'activity.c', 'binary.c', 'dwarf.c', 'elf.c', 'kernel_names.c', 'names.c', 'operators.c', 'owners.c', 'spans.c', 'stacks.c',
)
