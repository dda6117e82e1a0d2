/* The program's own calls to CUPTI, which serves one user. */
#include "collector/flusher.h"
#include "preload/hooks/hooks.h"

CUresult hook_cupti(struct hooked_call *call)
{
    flusher_step_aside();
    return call_forward(call);
}
