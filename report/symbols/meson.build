report_dependencies += dependency('zlib')
report_sources += files(
  'containers.c', 'device_owners.c', 'inlined.c',
  'activity.c', 'binary.c', 'dwarf.c', 'elf.c', 'kernel_names.c', 'kernel_owners.c', 'names.c', 'operators.c', 'owners.c', 'spans.c', 'stacks.c',
)
report_sources += files('layers.c')
report_sources += files('mine.c')
report_sources += files('kernel_roles.c')
report_sources += files('xla.c')
