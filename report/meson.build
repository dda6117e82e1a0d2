report_dependencies = [
  threads, dependency('libdw', version: '>=0.186'), dependency('libelf'), dependency('libxxhash'),
  dependency('libzstd'), dependency('sqlite3'), dependency('libutf8proc'),
  cc.find_library('m'), cc.find_library('iberty'),
]
cc.has_header('uthash.h', required: true)

report_main = files('main.c')
report_sources = []
foreach folder : ['util', 'input', 'symbols', 'replay', 'analyses', 'rules', 'runs', 'tables',
                  'views', 'exports', 'commands']
  subdir(folder)
endforeach
report = static_library('report', report_sources, c_args: quick_clearing, link_with: common,
 include_directories: root,
                        dependencies: report_dependencies)
