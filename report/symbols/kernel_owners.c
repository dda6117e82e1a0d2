#include "report/symbols/kernel_owners.h"

#include <string.h>

/* NCCL's names differ by release, but for their start. */
bool kernel_owners_communicates(const char *name)
{
    return strncmp(name, "nccl", strlen("nccl")) == 0;
}
