report_dependencies += dependency('zlib')
report_sources += files(
  'activity.c', 'binary.c', 'containers.c', 'device_owners.c', 'dwarf.c', 'elf.c', 'inlined.c',
  'kernel_names.c', 'kernel_owners.c', 'kernel_roles.c', 'layers.c', 'mine.c', 'names.c',
  'operators.c', 'owners.c', 'spans.c', 'stacks.c', 'xla.c',
)
