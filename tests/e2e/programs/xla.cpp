/* Stands in for XLA's plugin: its allocator has the same names, and hands out one segment. */
#include <cuda.h>

#include <cstddef>
#include <map>

namespace tsl
{
struct AllocationAttributes {
};

class __attribute__((visibility("hidden"))) BFCAllocator
{
  public:
    explicit BFCAllocator(bool on_host)
    {
        if (on_host)
            cuMemAllocHost((void **)&next, SEGMENT);
        else
            cuMemAlloc((CUdeviceptr *)&next, SEGMENT);
    }
    virtual void *AllocateRaw(size_t alignment, size_t bytes, const AllocationAttributes &);
    virtual void DeallocateRaw(void *block);
    virtual size_t AllocatedSize(const void *block) const;

  private:
    static const size_t SEGMENT = 16 << 20;
    char *next = nullptr;
    size_t given = 0;
    std::map<const void *, size_t> sizes;
};

void *BFCAllocator::AllocateRaw(size_t alignment, size_t bytes, const AllocationAttributes &)
{
    bytes = (bytes + alignment - 1) / alignment * alignment;
    if (given + bytes > SEGMENT)
        return nullptr;
    sizes[next + given] = bytes;
    given += bytes;
    return next + given - bytes;
}

void BFCAllocator::DeallocateRaw(void *block)
{
    if (block == next + given - sizes[block])
        given -= sizes[block];
    sizes.erase(block);
}

size_t BFCAllocator::AllocatedSize(const void *block) const
{
    return sizes.at(block);
}
} // namespace tsl

/* Volatile, so that every call goes through the table of virtual functions. */
static tsl::BFCAllocator *volatile allocators[2];

extern "C" void GetPjrtApi()
{
    allocators[0] = new tsl::BFCAllocator(false);
    allocators[1] = new tsl::BFCAllocator(true);
}

extern "C" void *take(size_t bytes, int on_host)
{
    return allocators[on_host]->AllocateRaw(256, bytes, {});
}

extern "C" void give(void *block, int on_host)
{
    allocators[on_host]->DeallocateRaw(block);
}
