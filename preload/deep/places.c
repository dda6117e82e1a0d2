#include "preload/deep/places.h"

#include "preload/driver/driver.h"

/* Managed memory is left alone, since reading it would move its pages. */
enum memory_place place_of(uint64_t address, int *device)
{
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, is_managed = 0;

    if (!address ||
        driver.pointer_attributes(3, which, (void *[]){&type, &is_managed, device}, address) !=
            CUDA_SUCCESS ||
        is_managed)
        return ELSEWHERE;
    return type == CU_MEMORYTYPE_DEVICE ? ON_DEVICE : type == CU_MEMORYTYPE_HOST ? PINNED : ON_HOST;
}
