ticks_sources = files('recording/thread.c', 'recording/ticks.c')
recording_sources = ticks_sources + files(
  'recording/bounded.c', 'recording/digester.c', 'recording/hash.c', 'recording/intern.c',
  'recording/note.c', 'recording/prelude.c', 'recording/recorder.c', 'recording/window.c',
)
stack_sources = files(
  'stacks/foreign_memory.c', 'stacks/likely.c', 'stacks/loan.c', 'stacks/python_lines.c',
  'stacks/modules.c', 'stacks/sections.c',
 'stacks/python.c', 'stacks/stack.c', 'stacks/stack_memo.c',
  'stacks/unwind.c', 'stacks/unwind_guard.c',
)
origins_sources = files('cupti/origins.c')
collector_sources = recording_sources + stack_sources + origins_sources + files(
  'annotations/named_range.c', 'annotations/nvtx.c', 'annotations/ranges.c',
  'annotations/labels.c', 'annotations/nvtx_payload.c', 'annotations/started_ranges.c',
  'cupti/activity.c', 'cupti/buffers.c', 'cupti/cubins.c', 'cupti/devices.c', 'cupti/flusher.c',
  'cupti/parents.c', 'cupti/graph_launches.c',
  'cupti/library.c', 'cupti/managed_access.c', 'cupti/sampling.c', 'cupti/subscriber.c',
  'host/blocked.c', 'host/candidate.c', 'host/perf.c', 'host/sampler.c', 'host/timer.c',
  'host/last_thread.c', 'host/spare.c', 'host/walk.c', 'host/watched.c',
  'cupti/line_table.c',
  'collector.c',
)
