report_dependencies = [
  threads, dependency('libdw'), dependency('libelf'), dependency('libxxhash'),
  dependency('libzstd'), dependency('sqlite3'), dependency('libutf8proc'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
]
cc.has_header('uthash.h', required: true)

page_parts = []
foreach part : ['page.css', 'page.js']
  page_parts += custom_target(
    part, input: 'views' / part, output: part + '.inc', capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
endforeach

report_main = files('main.c')
report_sources = page_parts + files(
  'util/arena.c', 'util/escape.c', 'util/figures.c', 'util/json.c', 'util/map.c', 'util/progress.c',
  'input/catalog.c', 'input/pack.c', 'input/sources.c', 'input/stream.c',
  'symbols/binary.c', 'symbols/elf.c', 'symbols/lines.c', 'symbols/names.c', 'symbols/owners.c',
  'symbols/spans.c', 'symbols/stacks.c',
  'model/chart.c', 'model/comparison.c', 'model/contents.c', 'model/gpu.c', 'model/habits.c',
  'model/job.c', 'model/job_remarks.c', 'model/lines.c', 'model/memory.c', 'model/model.c',
  'model/notes.c', 'model/occupancy.c', 'model/paths.c', 'model/run.c', 'model/samples.c',
  'model/savings.c', 'model/sites.c', 'model/startup.c', 'model/unified.c', 'model/waits.c',
  'rules/allocation_in_loop.c', 'rules/fault_storm.c', 'rules/growth.c', 'rules/host_wait.c',
  'rules/late_free.c', 'rules/launch_bound.c', 'rules/leak.c', 'rules/needless_download.c',
  'rules/out_of_memory.c', 'rules/pageable_copy.c', 'rules/ping_pong.c', 'rules/regrow.c',
  'rules/repeated_upload.c', 'rules/rules.c', 'rules/slow_start.c', 'rules/small_copies.c',
  'rules/suppress.c',
  'tables/findings.c', 'tables/job.c', 'tables/kernels.c', 'tables/memory.c', 'tables/sections.c',
  'tables/table.c', 'tables/time.c',
  'views/csv.c', 'views/events.c', 'views/flames.c', 'views/html.c', 'views/json.c', 'views/live.c',
  'views/summary.c', 'views/text.c', 'views/text_table.c',
  'exports/folded.c', 'exports/perfetto.c', 'exports/sqlite.c',
  'commands/arguments.c', 'commands/diff.c', 'commands/doctor.c', 'commands/events.c',
  'commands/export.c', 'commands/limits.c', 'commands/output.c', 'commands/pack.c',
  'commands/report.c', 'commands/watch.c',
)
report = static_library('report', report_sources, link_with: common, include_directories: root,
                        dependencies: report_dependencies)
