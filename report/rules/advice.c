#include "report/rules/advice.h"

#include <string.h>

#define ACC_REGION "Put an acc data region around the loop, "
#define OMP_REGION "Put an omp target data region around the loop, "

#define OWN_BLOCKS " Blocks of a few hundred bytes hold a region's own arguments: merge regions."

/* `through` is the start of what the line called. */
static const struct {
    const char *through, *rule, *advice;
} table[] = {
    {"PyTorch", "pageable-copy",
     "Use pin_memory=True in the DataLoader, or tensor.pin_memory(), and .to(device, "
     "non_blocking=True)."},
    {"PyTorch", "repeated-upload",
     "Move the tensor to the GPU once, before the loop, or make it a module's buffer "
     "(register_buffer)."},
    {"PyTorch", "small-copies",
     "Stack the values into one tensor and move that once, as with .tolist() for many .item() "
     "calls."},
    {"PyTorch", "host-wait",
     "Call .item(), .cpu(), print or synchronize() less often, and upload with non_blocking=True."},
    {"PyTorch", "allocation-in-loop",
     "Let PyTorch keep its cache: do not call torch.cuda.empty_cache() in the loop."},
    {"CuPy", "pageable-copy", "Keep the host array in pinned memory (cupyx.empty_pinned)."},
    {"JAX", "repeated-upload", "Call jax.device_put once, before the loop, and pass the result."},
    {"JAX", "host-wait",
     "Read results (float, print, block_until_ready) less often: each read waits for the GPU."},
    {"JAX", "launch-bound", "Put the whole step under jax.jit, and its loop in jax.lax.scan."},
    {"OpenACC", "repeated-upload", ACC_REGION "with copyin for this array and present here."},
    {"OpenACC", "round-trip",
     ACC_REGION "and use acc update for only the part that the host needs."},
    {"OpenACC", "needless-download", "Use copyin or create for this array, in place of copy."},
    {"OpenACC", "pageable-copy", ACC_REGION "so that arrays stay on the GPU."},
    {"OpenACC", "allocation-in-loop",
     ACC_REGION "with create for its work arrays and present here." OWN_BLOCKS},
    {"OpenACC", "small-copies",
     "Each region copies the scalars and array descriptors that it uses: list them in an acc data "
     "region, or merge regions."},
    {"OpenACC", "host-wait",
     "Add async, list everything that the regions use in an acc data region, or merge regions: "
     "each one that maps data waits."},
    {"OpenACC", "launch-bound", "Merge neighbouring regions into one, or add async."},
    {"OpenMP", "repeated-upload", OMP_REGION "with map(to:) for this array."},
    {"OpenMP", "round-trip",
     OMP_REGION "and use target update for only the part that the host needs."},
    {"OpenMP", "needless-download",
     "Use map(to:) or map(alloc:) for this array, in place of map(tofrom:)."},
    {"OpenMP", "pageable-copy", OMP_REGION "so that arrays stay on the GPU."},
    {"OpenMP", "allocation-in-loop", OMP_REGION "with map(alloc:) for its work arrays." OWN_BLOCKS},
    {"OpenMP", "small-copies",
     "Each region copies the scalars and array descriptors that it uses: map them in a target data "
     "region, or merge regions."},
    {"OpenMP", "host-wait",
     "Add nowait with depend clauses, or merge regions: each target region waits for the GPU."},
    {"OpenMP", "launch-bound", "Merge neighbouring target regions into one, or add nowait."},
    {"Kokkos::", "host-wait",
     "Drop fences that the host does not need, give deep_copy an execution space, and reduce into "
     "a View."},
    {"Kokkos::", "launch-bound",
     "Merge neighbouring parallel_for calls, or put the step in a Kokkos graph."},
    {"Kokkos::", "pageable-copy", "Keep the host View in Kokkos::SharedHostPinnedSpace."},
};

const char *advice_in_framework(const char *rule, const struct line *line, const char *otherwise)
{
    const char *through = line ? line->location.through : NULL;

    for (size_t i = 0; through && i < COUNT_OF(table); i++)
        if (strcmp(rule, table[i].rule) == 0 &&
            strncmp(through, table[i].through, strlen(table[i].through)) == 0)
            return table[i].advice;
    return otherwise;
}
