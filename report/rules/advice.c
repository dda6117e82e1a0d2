#include "report/rules/advice.h"

#include <string.h>

#define ACC_REGION "Put an acc data region around the loop, "
#define OMP_REGION "Put an omp target data region around the loop, "

#define COARSER " Results round more coarsely."
#define PAD_SIZES                                                                                  \
    "Pad the sizes (features, vocabulary, sequence) to multiples of 8, or better of 64."
#define JAX_PRECISION                                                                              \
    "Drop precision=\"highest\" or jax_default_matmul_precision: the default uses TF32." COARSER

#define STATIC_CACHE                                                                               \
    "Pass cache_implementation=\"static\" to generate(), which then replays a CUDA graph, or use " \
    "larger batches."
#define CUDNN_ATTENTION                                                                            \
    "cuDNN plans its attention anew for each length: call "                                        \
    "torch.backends.cuda.enable_cudnn_sdp(False), or pad to a few lengths."
#define FUSED_OPTIMIZER "Make the optimizer with fused=True."

#define OWN_BLOCKS " Blocks of a few hundred bytes hold a region's own arguments: merge regions."

/* `through` is the start of what the line called. */
static const struct {
    const char *through;
    enum rule_id rule;
    const char *advice;
    const char *kind; /* NULL if the rule's findings are all of one */
} table[] = {
    {"PyTorch", pageable_copy_rule_id,
     "Use pin_memory=True in the DataLoader, or tensor.pin_memory(), and .to(device, "
     "non_blocking=True)."},
    {"PyTorch", pageable_copy_rule_id,
     "Make a host tensor once, with pin_memory=True, and copy_() into it in place of .cpu().",
     "download"},
    {"PyTorch", repeated_upload_rule_id,
     "Move the tensor to the GPU once, before the loop, or make it a module's buffer "
     "(register_buffer)."},
    {"PyTorch", small_copies_rule_id,
     "Stack the values into one tensor and move that once, as with .tolist() for many .item() "
     "calls."},
    {"PyTorch", host_wait_rule_id,
     "Call .item(), .cpu(), print or synchronize() less often, and upload with non_blocking=True."},
    {"PyTorch", allocation_in_loop_rule_id,
     "Let PyTorch keep its cache: do not call torch.cuda.empty_cache() in the loop."},
    {"PyTorch", slow_matmul_rule_id,
     "Call torch.set_float32_matmul_precision(\"high\"), or use autocast. Both round more "
     "coarsely.",
     "floats"},
    {"PyTorch", slow_matmul_rule_id,
     "Set torch.backends.cudnn.allow_tf32 = True, or use autocast. Both round more coarsely.",
     "convolution"},
    {"PyTorch", slow_matmul_rule_id,
     "Run the forward pass under torch.autocast(\"cuda\", torch.bfloat16)." COARSER, "unmixed"},
    {"PyTorch", slow_matmul_rule_id, PAD_SIZES, "alignment"},
    {"PyTorch", launch_bound_rule_id,
     "Capture the step in a CUDA graph (torch.compile with mode=\"reduce-overhead\" does), or use "
     "larger batches."},
    {"PyTorch", unfused_rule_id, "Call torch.nn.functional.scaled_dot_product_attention(q, k, v).",
     "attention"},
    {"PyTorch", unfused_rule_id,
     "Compile the model, or this function: model.compile(), torch.compile.", "elementwise"},
    {"PyTorch", unfused_rule_id,
     "Compile its step: optimizer.step = torch.compile(optimizer.step).", "optimizer"},
    {"PyTorch", layout_change_rule_id,
     "Call .to(memory_format=torch.channels_last) on the model and on its input.", "images"},
    {"PyTorch", layout_change_rule_id,
     "Keep weights and inputs in the type that is computed in, as with model.bfloat16() in place "
     "of autocast. Small updates to such weights are lost in training.",
     "types"},
    {"PyTorch", layout_change_rule_id,
     "After permute or transpose, contiguous() and reshape() copy: drop them, or keep one order "
     "throughout (for images, torch.channels_last).",
     "order"},
    {"CuPy", launch_bound_rule_id,
     "Capture the loop in a CUDA graph (Stream.begin_capture), or join operators with cupy.fuse."},
    {"CuPy", unfused_rule_id, "Put the expression in a function under @cupy.fuse().",
     "elementwise"},
    {"CuPy", slow_matmul_rule_id, "Run with CUPY_TF32=1, or use float16 arrays." COARSER, "floats"},
    {"CuPy", slow_matmul_rule_id, "Pad the arrays' sizes to multiples of 8.", "alignment"},
    {"JAX", slow_matmul_rule_id, JAX_PRECISION, "floats"},
    {"JAX", slow_matmul_rule_id, JAX_PRECISION, "convolution"},
    {"JAX", slow_matmul_rule_id, PAD_SIZES, "alignment"},
    {"CuPy", pageable_copy_rule_id, "Keep the host array in pinned memory (cupyx.empty_pinned)."},
    {"JAX", repeated_upload_rule_id,
     "Call jax.device_put once, before the loop, and pass the result."},
    {"JAX", host_wait_rule_id,
     "Read results (float, print, block_until_ready) less often: each read waits for the GPU."},
    {"JAX", launch_bound_rule_id,
     "Put the whole step under jax.jit, and its loop in jax.lax.scan."},
    {"OpenACC", repeated_upload_rule_id, ACC_REGION "with copyin for this array and present here."},
    {"OpenACC", round_trip_rule_id,
     ACC_REGION "and use acc update for only the part that the host needs."},
    {"OpenACC", needless_download_rule_id,
     "Use copyin or create for this array, in place of copy."},
    {"OpenACC", pageable_copy_rule_id, ACC_REGION "so that arrays stay on the GPU."},
    {"OpenACC", allocation_in_loop_rule_id,
     ACC_REGION "with create for its work arrays and present here." OWN_BLOCKS},
    {"OpenACC", small_copies_rule_id,
     "Each region copies the scalars and array descriptors that it uses: list them in an acc data "
     "region, or merge regions."},
    {"OpenACC", host_wait_rule_id,
     "Add async, list everything that the regions use in an acc data region, or merge regions: "
     "each one that maps data waits."},
    {"OpenACC", launch_bound_rule_id, "Merge neighbouring regions into one, or add async."},
    {"OpenMP", repeated_upload_rule_id, OMP_REGION "with map(to:) for this array."},
    {"OpenMP", round_trip_rule_id,
     OMP_REGION "and use target update for only the part that the host needs."},
    {"OpenMP", needless_download_rule_id,
     "Use map(to:) or map(alloc:) for this array, in place of map(tofrom:)."},
    {"OpenMP", pageable_copy_rule_id, OMP_REGION "so that arrays stay on the GPU."},
    {"OpenMP", allocation_in_loop_rule_id,
     OMP_REGION "with map(alloc:) for its work arrays." OWN_BLOCKS},
    {"OpenMP", small_copies_rule_id,
     "Each region copies the scalars and array descriptors that it uses: map them in a target data "
     "region, or merge regions."},
    {"OpenMP", host_wait_rule_id,
     "Add nowait with depend clauses, or merge regions: each target region waits for the GPU."},
    {"OpenMP", launch_bound_rule_id, "Merge neighbouring target regions into one, or add nowait."},
    {"Kokkos::", host_wait_rule_id,
     "Drop fences that the host does not need, give deep_copy an execution space, and reduce into "
     "a View."},
    {"Kokkos::", launch_bound_rule_id,
     "Merge neighbouring parallel_for calls, or put the step in a Kokkos graph."},
    {"Kokkos::", pageable_copy_rule_id, "Keep the host View in Kokkos::SharedHostPinnedSpace."},
};

/* Advice for work inside a function or file with `within` in its name. The first match decides. */
static const struct {
    const char *within;
    enum rule_id rule;
    const char *advice, *kind;
} by_frame[] = {
    {"/transformers/generation/", launch_bound_rule_id, STATIC_CACHE},
    {"/transformers/generation/", launch_bound_rule_id,
     "The model is a graph already, and these are generate()'s own kernels for each token: use "
     "larger batches.",
     "beside graphs"},
    {"at::_ops::conv1d::", layout_change_rule_id,
     "Conv1d has no channels_last: use Conv2d with a height of 1, and call "
     ".to(memory_format=torch.channels_last) on the model and on its input.",
     "images"},
    {"at::_ops::conv3d::", layout_change_rule_id,
     "Call .to(memory_format=torch.channels_last_3d) on the model and on its input.", "images"},
    {"_cudnn_attention", recompile_rule_id, CUDNN_ATTENTION},
    {"run_cudnn_SDP", recompile_rule_id, CUDNN_ATTENTION},
    {"_scaled_dot_product_attention_math", unfused_rule_id,
     "scaled_dot_product_attention found no fused kernel for these arguments. Call it under "
     "sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION) to be told why.",
     "attention"},
    {"multi_head_attention_forward", unfused_rule_id,
     "Call MultiheadAttention with need_weights=False.", "attention"},
    {"eager_attention_forward", unfused_rule_id,
     "Load the model with attn_implementation=\"sdpa\".", "attention"},
    {"/torch/optim/adam.py", unfused_rule_id, FUSED_OPTIMIZER, "optimizer"},
    {"/torch/optim/adamw.py", unfused_rule_id, FUSED_OPTIMIZER, "optimizer"},
    {"/torch/optim/sgd.py", unfused_rule_id, FUSED_OPTIMIZER, "optimizer"},
};

static bool is_kind(const char *kind, const char *listed)
{
    return strcmp(kind, listed ? listed : "") == 0;
}

const char *advice_for_kind(enum rule_id rule, const char *kind, const struct line *line,
                            const char *otherwise)
{
    const char *through = line ? line->location.through : NULL;

    for (size_t i = 0; through && i < COUNT_OF(table); i++)
        if (rule == table[i].rule && is_kind(kind, table[i].kind) &&
            strncmp(through, table[i].through, strlen(table[i].through)) == 0)
            return table[i].advice;
    return otherwise;
}

const char *advice_for_stack(enum rule_id rule, const char *kind, const struct stack *stack,
                             const char *otherwise)
{
    if (!stack)
        return otherwise;
    for (size_t i = 0; i < COUNT_OF(by_frame); i++)
        if (rule == by_frame[i].rule && is_kind(kind, by_frame[i].kind) &&
            frames_mention(&stack->frames, by_frame[i].within))
            return by_frame[i].advice;
    return advice_for_kind(rule, kind, stack->line, otherwise);
}
