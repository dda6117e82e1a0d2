report_dependencies = [
  threads, dependency('libdw', version: '>=0.186'), dependency('libelf'), dependency('libxxhash'),
  dependency('libzstd'), dependency('sqlite3'), dependency('libutf8proc'),
  cc.find_library('m'), cc.find_library('iberty'),
]
cc.has_header('uthash.h', required: true)

# Every record passes through some twenty small files. Only gcc's ar is sure to index such objects.
report_tuning = quick_clearing
if cc.get_id() == 'gcc' and get_option('b_sanitize') == 'none' and get_option('optimization') != '0'
  # A wide load of fields that were just stored one by one stalls the processor.
  report_tuning += whole_program + ['-fno-tree-slp-vectorize']
  # As in a release. It reads 5% faster.
  report_tuning += get_option('optimization') == '2' ? ['-O3'] : []
endif

report_main = files('main.c')
report_sources = []
foreach folder : ['util', 'input', 'symbols', 'code', 'replay', 'analyses', 'rules', 'job', 'runs',
                  'tables', 'views', 'exports', 'commands']
  subdir(folder)
endforeach
# With its own build of common/, so that link-time optimization reaches the codec.
report = static_library('report', common_sources, report_sources, c_args: report_tuning,
                        include_directories: root, dependencies: report_dependencies)
report_dependencies += declare_dependency(link_args: report_tuning)
