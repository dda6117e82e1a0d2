ticks_sources = files('recording/thread.c', 'recording/ticks.c')
recording_sources = ticks_sources + files(
  'recording/bounded.c', 'recording/hash.c', 'recording/intern.c', 'recording/note.c',
  'recording/recorder.c', 'recording/window.c',
)
stack_sources = files(
  'stacks/modules.c', 'stacks/python.c', 'stacks/stack.c', 'stacks/stack_memo.c',
  'stacks/unwind.c', 'stacks/unwind_guard.c',
)
origins_sources = files('cupti/origins.c')
collector_sources = recording_sources + stack_sources + origins_sources + files(
  'annotations/named_range.c', 'annotations/nvtx.c', 'annotations/ranges.c',
  'annotations/started_ranges.c',
  'cupti/activity.c', 'cupti/buffers.c', 'cupti/cubins.c', 'cupti/devices.c', 'cupti/flusher.c',
  'cupti/library.c', 'cupti/managed_access.c', 'cupti/sampling.c', 'cupti/subscriber.c',
  'collector.c',
)
