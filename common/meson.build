common_sources = files(
  'arch/machine_code.c', 'settings/membership.c', 'settings/run_names.c', 'settings/settings.c',
  'settings/units.c', 'trace/append.c', 'trace/codec.c', 'trace/drain.c', 'trace/file.c',
  'trace/folder.c', 'trace/folding.c', 'trace/reader.c', 'trace/ring_file.c', 'trace/schema.c',
  'trace/writer.c', 'util/address_tree.c', 'util/filter_rules.c', 'util/filter_trial.c',
  'util/filters.c', 'util/lock.c', 'util/peek.c', 'util/proc.c', 'util/report_process.c',
  'util/system_name.c', 'util/worker.c',
)
common = static_library('common', common_sources, include_directories: root, pic: true,
                        gnu_symbol_visibility: 'hidden', dependencies: threads)
