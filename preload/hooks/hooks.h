/* The hooks that entries.def names. Each gets the call, and returns what the program will see. */
#pragma once

#include "preload/driver/call.h"

CUresult hook_timed(struct hooked_call *call);
CUresult hook_poll(struct hooked_call *call);
CUresult hook_dependency(struct hooked_call *call);

CUresult hook_cupti(struct hooked_call *call);
CUresult hook_profiler_start(struct hooked_call *call);
CUresult hook_profiler_stop(struct hooked_call *call);

CUresult hook_alloc(struct hooked_call *call);
CUresult hook_alloc_async(struct hooked_call *call);
CUresult hook_free(struct hooked_call *call);
CUresult hook_free_async(struct hooked_call *call);

CUresult hook_array_create(struct hooked_call *call);
CUresult hook_array_create_3d(struct hooked_call *call);
CUresult hook_array_destroy(struct hooked_call *call);

CUresult hook_add_alloc_node(struct hooked_call *call);
CUresult hook_add_free_node(struct hooked_call *call);
CUresult hook_add_node(struct hooked_call *call);
CUresult hook_update_graph(struct hooked_call *call);
CUresult hook_destroy_graph(struct hooked_call *call);
CUresult hook_destroy_executable(struct hooked_call *call);

CUresult hook_mem_create(struct hooked_call *call);
CUresult hook_mem_retain(struct hooked_call *call);
CUresult hook_mem_release(struct hooked_call *call);
CUresult hook_mem_map(struct hooked_call *call);
CUresult hook_mem_unmap(struct hooked_call *call);

CUresult hook_block(struct hooked_call *call);
CUresult hook_block_batch(struct hooked_call *call);
CUresult hook_attach_stream(struct hooked_call *call);
CUresult hook_address_range(struct hooked_call *call);
CUresult hook_pointer_attribute(struct hooked_call *call);
CUresult hook_pointer_attributes(struct hooked_call *call);
CUresult hook_mem_info(struct hooked_call *call);

CUresult hook_copy(struct hooked_call *call);
CUresult hook_copy_2d(struct hooked_call *call);
CUresult hook_copy_3d(struct hooked_call *call);
CUresult hook_memset_2d(struct hooked_call *call);
CUresult hook_wait(struct hooked_call *call);
CUresult hook_launch(struct hooked_call *call);

CUresult hook_launch_graph(struct hooked_call *call);
CUresult hook_other_work(struct hooked_call *call);
CUresult hook_create_condition(struct hooked_call *call);
CUresult hook_host_function(struct hooked_call *call);
CUresult hook_instantiate(struct hooked_call *call);
CUresult hook_begin_capture(struct hooked_call *call);
CUresult hook_end_capture(struct hooked_call *call);
CUresult hook_end_graphics_capture(struct hooked_call *call);

CUresult hook_context_create(struct hooked_call *call);
CUresult hook_context_retain(struct hooked_call *call);
CUresult hook_context_destroy(struct hooked_call *call);
CUresult hook_context_detach(struct hooked_call *call);
CUresult hook_green_context_create(struct hooked_call *call);
CUresult hook_green_context_destroy(struct hooked_call *call);
CUresult hook_context_release(struct hooked_call *call);
CUresult hook_context_reset(struct hooked_call *call);
CUresult hook_context_share(struct hooked_call *call);
CUresult hook_set_limit(struct hooked_call *call);

CUresult hook_load(struct hooked_call *call);
CUresult hook_link(struct hooked_call *call);
CUresult hook_lazy_load(struct hooked_call *call);
CUresult hook_module_use(struct hooked_call *call);
CUresult hook_get_kernel(struct hooked_call *call);
CUresult hook_get_module(struct hooked_call *call);
CUresult hook_variable(struct hooked_call *call);
