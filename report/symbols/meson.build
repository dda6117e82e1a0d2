report_sources += files(
  'binary.c', 'dwarf.c', 'elf.c', 'names.c', 'owners.c', 'spans.c', 'stacks.c',
)
