project('cuprof', 'c', version: '0.1.0', license: 'Apache-2.0', meson_version: '>=0.61',
        default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'])

cc = meson.get_compiler('c')
fs = import('fs')
root = include_directories('.')
private_dir = get_option('libdir') / 'cuprof'

add_project_arguments(
  '-D_GNU_SOURCE', '-DCUPROF_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wpedantic', '-Wshadow', '-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes',
    '-Wold-style-definition', '-Wformat=2', '-Wundef', '-Wvla', '-Wwrite-strings',
    # Records rely on omitted fields being zero, and names are cut to fit on purpose.
    '-Wno-missing-field-initializers', '-Wno-format-truncation', '-Wno-overlength-strings'),
  language: 'c')

if get_option('b_sanitize') != 'none' or get_option('buildtype') == 'debug'
  add_project_arguments('-DCHECKS_INVARIANTS=1', language: 'c')
endif

# gcc clears a record with a string instruction that takes longer to start than to run.
quick_clearing = cc.get_supported_arguments('-mstringop-strategy=libcall')
whole_program = cc.links('int main(void) { return 0; }', args: '-flto=auto') ? ['-flto=auto'] : []

cc.has_header('bsd/sys/tree.h', required: true)
threads = dependency('threads')
dl = cc.find_library('dl', required: false)

# The CUDA headers. Nothing links against CUDA: the shim finds its libraries when the program runs.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
cuda_roots = [get_option('toolkit')]
if cuda_roots == ['']
  cuda_roots = [run_command('sh', '-c', 'printf %s "$CUDA_HOME"', check: true).stdout(),
                nvcc.found() ? fs.parent(fs.parent(nvcc.full_path())) : '', '/usr/local/cuda',
                meson.project_source_root() / '.deps/cuda']
endif
cuda_root = ''
cuda_args = []
foreach candidate : cuda_roots
  found = []
  headers = []
  foreach folder : ['include', 'targets/x86_64-linux/include', 'targets/sbsa-linux/include',
                    'extras/CUPTI/include']
    foreach header : ['cuda.h', 'cupti.h', 'nvtx3/nvToolsExt.h']
      if candidate != '' and header not in headers and fs.is_file(candidate / folder / header)
        headers += header
        found += candidate / folder == '/usr/include' ? [] : ['-isystem' + candidate / folder]
      endif
    endforeach
  endforeach
  if cuda_root == '' and headers.length() == 3
    cuda_root = candidate
    cuda_args = found
  endif
endforeach
has_profiler = get_option('profiler').require(
  cuda_root != '' and host_machine.cpu_family() in ['x86_64', 'aarch64'],
  error_message: 'it needs x86-64 or aarch64, and cuda.h, cupti.h and nvtx3; ' +
                 'set CUDA_HOME or -Dtoolkit, or run scripts/setup',
).allowed()

subdir('common')
subdir('collector')
subdir('preload')
subdir('report')
subdir('scripts')

# The parts sit side by side in the build folder, where they find each other too.
if has_profiler
  # The hot paths cross many small files, and after a call into the driver each return is a miss.
  tuning = whole_program + quick_clearing
  # Small variables would else lie between large tables, and a launch would touch twice the pages.
  tuning += ['-fdata-sections', '-fno-plt']
  # Link-time optimization cannot see the symbols that this file's assembly defines and uses.
  abi = static_library('abi', 'common/arch' / host_machine.cpu_family() / 'abi.c',
                       include_directories: root, pic: true)
  # Only headers: the library is opened privately when the program first uses CUDA.
  cc.has_header('libunwind.h', required: true)
  remembered_root = get_option('remember_toolkit') ? '"@0@"'.format(cuda_root) : 'NULL'
  libcuprof = shared_library(
    'cuprof', common_sources, collector_sources, preload_sources, link_whole: abi,
    include_directories: root,
    c_args: tuning + cuda_args + ['-DCUDA_ROOT_AT_BUILD=' + remembered_root],
    gnu_symbol_visibility: 'hidden', dependencies: [threads, dl], install: true,
    link_args: tuning + ['-Wl,-Bsymbolic-functions,-z,nodelete,--sort-section=alignment',
                         '-Wl,--hash-style=gnu'])
  probe = executable('cuprof-probe', 'scripts/probe.c', dependencies: dl, install: true,
                     install_dir: private_dir)
  install_headers('preload/include/cuprof.h')
endif
report_tool = executable(
  'cuprof-report', report_main, link_with: report, include_directories: root,
  dependencies: report_dependencies, install: true, install_dir: private_dir,
  # As RPATH, not RUNPATH, so that bundled libraries find their own dependencies there too.
  install_rpath: '$ORIGIN', link_args: '-Wl,--disable-new-dtags')
wrapper = executable(
  'cuprof', wrapper_sources, link_with: common, include_directories: root, install: true,
  c_args: '-DLIBDIR_FROM_BINDIR="@0@"'.format(run_command(
    'realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'),
    get_option('prefix') / get_option('libdir'), check: true).stdout().strip()))

install_man('docs/cuprof.1')
install_data('LICENSE', install_dir: get_option('datadir') / 'doc/cuprof')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/cuprof', strip_directory: true,
               exclude_files: 'cuprof.1')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif

summary({'profiler': has_profiler, 'CUDA headers': cuda_root})
