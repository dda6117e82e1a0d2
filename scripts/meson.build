wrapper_sources = files(
  'wrapper/child.c', 'wrapper/ending.c', 'wrapper/folder.c', 'wrapper/main.c', 'wrapper/options.c',
  'wrapper/preload.c', 'wrapper/ranks.c', 'wrapper/standby.c', 'wrapper/support.c',
  'wrapper/traces.c',
)

install_data('completion.bash', rename: 'cuprof', install_mode: 'rw-r--r--',
             install_dir: get_option('datadir') / 'bash-completion/completions')
