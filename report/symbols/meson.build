report_dependencies += dependency('zlib')
report_sources += files(
  'device_owners.c', 'inlined.c',
  'activity.c', 'binary.c', 'dwarf.c', 'elf.c', 'names.c', 'owners.c', 'spans.c', 'stacks.c',
)
