report_sources += files(
  'columns.c', 'dictionary.c', 'exchange_parts.c', 'flame_tree.c', 'gaps.c', 'gauges.c',
  'kernel_bars.c', 'kernel_source.c', 'labels.c', 'launches.c', 'module_tree.c', 'opening.c',
  'page.c', 'picture.c', 'rank_map.c', 'same_step.c', 'slice_buffer.c', 'slices.c', 'tables.c',
)

# The page's style and script, as lists of bytes for page.c to include.
page_script = files('basics.js', 'dialog.js', 'tables.js', 'lanes.js', 'paint.js', 'axis.js',
                    'gestures.js', 'timeline.js', 'pictures.js', 'flames.js', 'contents.js',
                    'links.js', 'ranks.js', 'start.js')
foreach name, parts : {'style': files('page.css', 'answers.css'), 'script': page_script}
  report_sources += custom_target(
    'page-' + name, input: parts, output: name + '.inc', capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$@" | sed "s/[0-9][0-9]*/&,/g"', 'sh', '@INPUT@'])
endforeach
