#include "tests/sim/libraries/libraries.h"

#include <stdio.h>

enum { INVALID_PLAN = 1, INVALID_VALUE = 4 };

int cufftPlan2d(int *plan, int nx, int ny, int type)
{
    printf("%d %d %d\n", nx, ny, type);
    if (!plan)
        return INVALID_VALUE;
    *plan = 1;
    return 0;
}

int cufftXtMakePlanMany(int plan, int rank, const long long *sizes, const long long *in_embed,
                        long long in_stride, long long in_distance, int in_type,
                        const long long *out_embed, long long out_stride, long long out_distance,
                        int out_type, long long batch, uint64_t *space_size, int type)
{
    printf("%d %d %lld %lld %d %lld %lld %d %lld %d\n", plan, rank, in_stride, in_distance, in_type,
           out_stride, out_distance, out_type, batch, type);
    *space_size = 0;
    return sizes && !in_embed && !out_embed ? 0 : INVALID_VALUE;
}

int cufftXtExec(int plan, void *input, void *output, int direction)
{
    printf("%p %p %d\n", input, output, direction);
    return plan == 1 ? library_launch("transform", NULL) : INVALID_PLAN;
}

int cufftDestroy(int plan)
{
    return plan == 1 ? 0 : INVALID_PLAN;
}
