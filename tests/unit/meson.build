unit_support = static_library('unit-support', 'support.c', include_directories: root,
                              dependencies: cmocka)

in_process_sources = {
  'pool': pool_sources, 'pool_model': pool_sources, 'ticks': ticks_sources,
  'intern': recording_sources, 'origins': recording_sources + origins_sources,
  'stack_memo': recording_sources + stack_sources, 'interlock': interlock_sources,
  'walk': recording_sources + files(
    '../../collector/host/walk.c', '../../collector/stacks/modules.c',
    '../../collector/stacks/imports.c',
    '../../collector/stacks/unwind.c', '../../collector/stacks/unwind_guard.c'),
  'parents': files('../../collector/cupti/parents.c', '../../collector/code/cubin_file.c',
                   '../../collector/recording/hash.c', '../sim/cupti/cubin.c'),
  'placing': placing_sources, 'inbox': inbox_sources,
  'likely': recording_sources + files('../../collector/stacks/likely.c'),
  'overlaps': files('../../collector/cupti/overlaps.c'),
  'pace': files('../../collector/host/pace.c'), 'tensor_queue': tensor_queue_sources,
}
# These need the profiler's headers.
profiler_tests = has_profiler ? {
  'interlock': 'threads', 'intern': 'threads', 'origins': 'threads', 'stack_memo': 'threads',
  'walk': 'unit', 'parents': 'unit', 'likely': 'unit',
  'placing': 'threads', 'inbox': 'threads', 'tensor_queue': 'threads',
} : {}

# Each test program, with its suite. ThreadSanitizer builds run the suite 'threads'.
foreach name, suite : {
  'codec': 'unit', 'escape': 'unit', 'figures': 'unit', 'membership': 'unit', 'names': 'unit',
  'occupancy': 'unit', 'pool': 'unit', 'reader': 'unit', 'settings': 'unit', 'size_class': 'unit',
  'overlaps': 'unit', 'peaks': 'unit', 'record_types': 'unit',
  'machine_code': 'unit', 'pace': 'unit', 'filter_rules': 'unit',
  'carry': 'unit', 'sorter': 'unit', 'ticks': 'unit', 'units': 'unit', 'writer': 'unit',
  'kills': 'threads', 'lock': 'threads', 'pool_model': 'threads', 'worker': 'threads',
  'writer_threads': 'threads',
} + profiler_tests
  program = executable(
    'test-' + name, 'test_@0@.c'.format(name), in_process_sources.get(name, []),
    link_with: [unit_support, suite == 'threads' ? common : report], include_directories: root,
    c_args: cuda_args, dependencies: [cmocka, dl, suite == 'threads' ? threads : report_dependencies])
  test(name, program, suite: suite, timeout: 300)
endforeach
