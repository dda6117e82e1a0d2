report_dependencies += dependency('zlib')
report_sources += files(
  'activity.c', 'binary.c', 'dwarf.c', 'elf.c', 'names.c', 'owners.c', 'spans.c', 'stacks.c',
)
