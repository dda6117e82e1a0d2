report_dependencies = [
  threads, dependency('libdw', version: '>=0.186'), dependency('libelf'), dependency('libxxhash'),
  dependency('libzstd'), dependency('sqlite3'), dependency('libutf8proc'),
  cc.find_library('m'), cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
]
cc.has_header('uthash.h', required: true)

page_parts = []
foreach part : ['page.css', 'page.js']
  page_parts += custom_target(
    part, input: 'views' / part, output: part + '.inc', capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
endforeach

report_main = files('main.c')
report_sources = page_parts
foreach folder : ['util', 'input', 'symbols', 'replay', 'analyses', 'rules', 'runs', 'tables',
                  'views', 'exports', 'commands']
  subdir(folder)
endforeach
report = static_library('report', report_sources, link_with: common, include_directories: root,
                        dependencies: report_dependencies)
