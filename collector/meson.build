ticks_sources = files('recording/thread.c', 'recording/ticks.c')
collector_sources = ticks_sources + files(
  'recording/hash.c', 'recording/intern.c', 'recording/recorder.c', 'recording/window.c',
  'stacks/modules.c', 'stacks/python.c', 'stacks/stack.c', 'stacks/stack_memo.c',
  'stacks/unwind.c', 'stacks/unwind_guard.c',
  'annotations/nvtx.c', 'annotations/ranges.c',
  'cupti/activity.c', 'cupti/buffers.c', 'cupti/cubins.c', 'cupti/devices.c', 'cupti/library.c',
  'cupti/managed_access.c', 'cupti/origins.c', 'cupti/sampling.c', 'cupti/subscriber.c',
  'collector.c',
)
