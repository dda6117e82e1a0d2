# The tests in this folder are pytest's. These two tools read traces as well.
executable('reader-traces', '../bench/reader_traces.c', link_with: common, include_directories: root)

# For test_sass.py, which holds it against nvdisasm.
executable('sass-listing', 'sass_listing.c', '../../report/code/opcodes.c',
           '../../report/code/sass.c', include_directories: root)

# Only tests/fuzz/run builds this, since it needs clang.
executable('fuzz-reader', '../fuzz/input.c', '../fuzz/mutator.c', '../fuzz/reader.c',
           link_with: report, include_directories: root, dependencies: report_dependencies,
           link_args: '-fsanitize=fuzzer', build_by_default: false)
