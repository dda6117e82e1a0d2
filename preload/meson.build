pool_sources = files('pool/pool.c', 'pool/pool_index.c', 'pool/pool_spares.c')
interlock_sources = files('driver/interlock.c')
inbox_sources = files('light/inbox.c')
placing_sources = files('light/durations.c', 'light/placing.c')
tensor_queue_sources = files('frameworks/tensor_queue.c')
preload_sources = pool_sources + interlock_sources + inbox_sources + placing_sources
preload_sources += tensor_queue_sources + files(
  'deep/copies.c', 'deep/places.c', 'deep/sampled_copies.c', 'deep/uses.c', 'driver/contexts.c',
  'driver/driver.c', 'driver/functions.c', 'driver/real_dlsym.c', 'frameworks/allocators.c',
  'frameworks/cupy.c', 'frameworks/frameworks.c', 'frameworks/jax.c', 'frameworks/kokkos.c',
  'frameworks/kokkos_table.c', 'frameworks/originals.c', 'frameworks/pytorch.c',
  'frameworks/pytorch_autograd.c', 'frameworks/pytorch_labels.c', 'frameworks/pytorch_library.c',
  'frameworks/pytorch_weights.c', 'frameworks/rmm.c', 'hooks/allocations.c', 'hooks/arguments.c',
  'hooks/arrays.c', 'hooks/calls.c', 'hooks/conditional_nodes.c', 'hooks/contexts.c',
  'hooks/copies.c', 'hooks/graph_memory.c', 'hooks/graphs.c', 'hooks/images.c', 'hooks/launches.c',
  'hooks/limits.c', 'hooks/loads.c', 'hooks/memory.c', 'hooks/other_profiler.c', 'hooks/profiler.c',
  'hooks/queries.c', 'hooks/sampled_work.c', 'hooks/stack_limit.c', 'hooks/strided_copies.c',
  'hooks/submit.c', 'hooks/virtual_memory.c', 'hooks/waits.c', 'intercept/confinement.c',
  'intercept/control.c', 'intercept/entries.c', 'intercept/epilogue.c', 'intercept/escapes.c',
  'intercept/exec.c', 'intercept/guarded_calls.c', 'intercept/late_modules.c',
  'intercept/library_routes.c', 'intercept/lifecycle.c', 'intercept/namespaces.c',
  'intercept/nvtx_route.c', 'intercept/other_namespaces.c', 'intercept/routes.c',
  'libraries/communicators.c', 'libraries/cublas.c', 'libraries/cudnn.c', 'libraries/cufft.c',
  'libraries/exchange.c', 'libraries/mpi.c', 'libraries/mpi_library.c', 'libraries/nccl.c',
  'libraries/plans.c', 'libraries/product.c', 'libraries/stand_ins.c',
  'libraries/torch_attention.c', 'light/channels.c', 'light/endings.c', 'light/light.c',
  'light/shapes.c', 'light/timers.c', 'pool/backend.c', 'pool/cache.c', 'pool/fill.c',
  'pool/managed_policy.c', 'pool/reaper.c',
)
