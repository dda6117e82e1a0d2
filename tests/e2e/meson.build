debug_args = cuda_args + ['-g']
e2e_programs = [
  executable('scenarios', 'programs/annotations.c', 'programs/other_memory.c',
             'programs/indirect_work.c', 'programs/kernel_code.c', 'programs/sampled.c',
             'programs/gauged.c', 'programs/loader_lock.c',
             'programs/controls.c', 'programs/endings.c', 'programs/hosts.c',
             'programs/interruptions.c', 'programs/lifetimes.c', 'programs/long_runs.c',
             'programs/pool.c', 'programs/support.c', 'programs/transparent.c', 'programs/work.c',
             include_directories: root, c_args: debug_args, dependencies: [threads, dl],
             link_depends: sim_cuda, export_dynamic: true,
             build_rpath: '$ORIGIN',
             link_args: link_driver + ['-Wl,--build-id,--enable-new-dtags']),
  executable('own-malloc', 'programs/own_malloc.c', 'programs/support.c', 'programs/work.c',
             include_directories: root, c_args: debug_args, dependencies: [threads, dl],
             link_depends: sim_cuda, link_args: link_driver, override_options: 'b_sanitize=none'),
  executable('sampled', 'programs/before_cuda.c', 'programs/host_calls.c', 'programs/host_time.c',
             'programs/support.c', 'programs/undisturbed.c', 'programs/confined.c',
             include_directories: root, c_args: debug_args, dependencies: [threads, dl],
             link_depends: sim_cuda, link_args: link_driver),
  executable('host-bound', '../bench/host_bound.c', 'programs/support.c',
             include_directories: root, c_args: debug_args, dependencies: threads,
             link_depends: sim_cuda, link_args: link_driver),
  executable('trace-hazards', 'programs/trace_hazards.c', 'programs/long_runs.c',
             'programs/support.c', include_directories: root, c_args: debug_args,
             dependencies: [threads, dl], link_depends: sim_cuda, link_args: link_driver),
  shared_library('small-disk', 'programs/small_disk.c'),
  executable('launches', 'programs/launch_lines.c', 'programs/fall_back.c',
             'programs/linked_kokkos.c', 'programs/support.c',
             include_directories: root, c_args: debug_args, dependencies: [threads, dl],
             link_depends: sim_cuda, link_args: link_driver),
  executable('filtered', 'programs/filtered.c', include_directories: root,
             override_options: 'b_sanitize=none'),
  executable('routes', 'programs/routes.c', c_args: debug_args, dependencies: dl),
  executable('plain', 'programs/plain.c', dependencies: dl),
  shared_library('interposer', 'programs/interposer.c', c_args: debug_args, dependencies: dl),
  shared_library('slow-disk', 'programs/slow_disk.c'),
  shared_library('stopper', 'programs/stopper.c', dependencies: dl),
]
e2e_programs += shared_library('torch_extension', 'programs/torch_extension.c')
c10 = shared_library('c10', 'programs/c10.c', include_directories: root)
e2e_programs += [
  shared_library('c10_cuda', 'programs/c10_cuda.c', 'programs/support.c', link_with: c10,
                 include_directories: root, c_args: debug_args, dependencies: threads,
                 link_depends: sim_cuda, link_args: link_driver),
  executable('kokkos', 'programs/kokkos.c', 'programs/support.c', include_directories: root,
             c_args: debug_args, dependencies: [threads, dl], link_depends: sim_cuda,
             link_args: link_driver),
  shared_library('tool', 'programs/kokkos.c', include_directories: root,
                 c_args: debug_args + ['-DTOOL']),
]
if add_languages('cpp', required: false, native: false)
  e2e_programs += executable('exceptions', 'programs/exceptions.cpp', include_directories: root,
                             cpp_args: debug_args, dependencies: dl, link_depends: sim_cuda,
                             link_args: link_driver)
  foreach name, source : {'xla_cuda_plugin': 'xla.cpp', 'librmm': 'rmm.cpp'}
    e2e_programs += shared_library(name, 'programs' / source, name_prefix: '', cpp_args: debug_args,
                                   link_depends: sim_cuda, link_args: link_driver)
  endforeach
endif
e2e_programs += shared_module('memory', 'programs/cupy_memory.c', name_prefix: '',
                              c_args: debug_args, link_depends: sim_cuda, link_args: link_driver)

# All that is built against CUDA's headers, and the wrapper.
alias_target('in-process', libcuprof, probe, wrapper, tour, sim_cupti, sim_nvml, e2e_programs)
