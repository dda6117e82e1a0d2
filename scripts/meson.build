wrapper_sources = files(
  'wrapper/child.c', 'wrapper/main.c', 'wrapper/options.c', 'wrapper/ranks.c', 'wrapper/support.c',
  'wrapper/traces.c',
)
