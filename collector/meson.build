ticks_sources = files('recording/thread.c', 'recording/ticks.c')
recording_sources = ticks_sources + files(
  'recording/bounded.c', 'recording/digester.c', 'recording/hash.c', 'recording/intern.c',
  'recording/note.c', 'recording/prelude.c', 'recording/recorder.c', 'recording/variables.c',
  'recording/window.c',
)
stack_sources = files(
  'stacks/foreign_memory.c', 'stacks/forward_places.c', 'stacks/imports.c', 'stacks/layers.c',
  'stacks/likely.c', 'stacks/modules.c', 'stacks/own_code.c', 'stacks/python.c',
  'stacks/python_attach.c', 'stacks/python_cells.c', 'stacks/python_dicts.c',
  'stacks/python_lines.c', 'stacks/python_objects.c', 'stacks/python_signature.c',
  'stacks/sections.c', 'stacks/shared_frames.c', 'stacks/stack.c', 'stacks/stack_memo.c',
  'stacks/unwind.c', 'stacks/unwind_guard.c',
)
origins_sources = files('cupti/origins.c')
code_sources = files(
  'code/cubin_file.c', 'code/cubins.c', 'code/function_code.c', 'code/leading_kernels.c',
  'code/line_table.c',
)
collector_sources = recording_sources + code_sources + stack_sources + origins_sources + files(
  'annotations/labels.c', 'annotations/named_range.c', 'annotations/nvtx.c',
  'annotations/nvtx_payload.c', 'annotations/ranges.c', 'annotations/started_ranges.c',
  'collector.c', 'cupti/activity.c', 'cupti/buffers.c', 'cupti/devices.c', 'cupti/graph_launches.c',
  'cupti/graph_products.c', 'cupti/library.c', 'cupti/locals.c', 'cupti/managed_access.c',
  'cupti/overlaps.c', 'cupti/parents.c', 'cupti/sampled_code.c', 'cupti/sampling.c',
  'cupti/subscriber.c', 'flusher.c', 'host/blocked.c', 'host/candidate.c', 'host/child_state.c',
  'host/kernel_version.c', 'host/last_thread.c', 'host/loader_workers.c', 'host/pace.c',
  'host/perf.c', 'host/sampler.c', 'host/signal_stack.c', 'host/spare.c', 'host/timer.c',
  'host/walk.c', 'host/watched.c', 'nvml/gauges.c', 'nvml/gpu_reader.c', 'nvml/library.c',
  'sample_sources.c', 'stacks/file_symbols.c', 'stacks/python_child.c',
)
