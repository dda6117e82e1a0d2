cuda_major = cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>',
                           args: cuda_args).to_int() / 1000
sim_cuda = shared_library(
  'cuda', 'cuda/contexts.c', 'cuda/copies.c', 'cuda/devices.c', 'cuda/driver.c', 'cuda/engine.c',
  'cuda/events.c', 'cuda/graphs.c', 'cuda/kernels.c', 'cuda/lookup.c', 'cuda/memory.c',
  'cuda/arrays.c', 'cuda/limits.c',
  'cuda/paging.c', 'cuda/queries.c', 'cuda/streams.c', 'cuda/virtual_memory.c',
  soversion: '1', include_directories: root, c_args: cuda_args, dependencies: [threads, dl],
  link_args: '-Wl,-Bsymbolic')
sim_cupti = shared_library(
  'cupti', 'cupti/activity.c', 'cupti/buffers.c', 'cupti/callbacks.c', 'cupti/cubin.c',
  'cupti/sampling.c',
  soversion: cuda_major.to_string(), include_directories: root, c_args: cuda_args,
  dependencies: threads, link_with: sim_cuda, link_args: '-Wl,-Bsymbolic')
sim_nvml = shared_library(
  'nvidia-ml', 'nvml/nvml.c', soversion: '1', include_directories: root, c_args: cuda_args,
  dependencies: [threads, cc.find_library('m')], link_with: sim_cuda)

# Not link_with, which would add a run path: these programs must find the real driver by default.
link_driver = ['-L' + meson.current_build_dir(), '-l:libcuda.so.1']
tour = executable('tour', '../../examples/tour.c', c_args: cuda_args + ['-g'],
                  link_args: link_driver, link_depends: sim_cuda)

# The tests link these themselves, in several ways. This gives the linter their flags.
static_library('libraries', 'libraries/cublas.c', 'libraries/cublas_lt.c', 'libraries/cudnn.c',
               'libraries/cufft.c', 'libraries/launch.c', '../e2e/programs/products.c',
               'libraries/nccl.c', '../e2e/programs/collectives.c',
               include_directories: root, c_args: cuda_args + ['-DVERSION=13'])
