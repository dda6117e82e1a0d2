/* Stands in for librmm: a device_buffer with the same names and members, over a pool. */
#include <cuda.h>

#include <cstddef>
#include <new>
#include <stdexcept>

namespace rmm
{
inline namespace _RMM_26_10
{
struct out_of_memory : std::bad_alloc {
};

struct device_buffer {
    void *_data = nullptr;
    size_t _size = 0;

    void allocate_async(size_t bytes);
    void deallocate_async() noexcept;
};

static const size_t POOL = 16 << 20;
static CUdeviceptr pool;
static size_t given;

void device_buffer::allocate_async(size_t bytes)
{
    if (!pool)
        cuMemAlloc(&pool, POOL);
    if (bytes == 1)
        throw std::logic_error("no shortage");
    if (given + bytes > POOL)
        throw out_of_memory();
    _size = bytes;
    _data = (void *)(pool + given);
    given += bytes;
}

void device_buffer::deallocate_async() noexcept
{
    if (_data == (void *)(pool + given - _size))
        given -= _size;
    _data = nullptr;
}
} // namespace _RMM_26_10
} // namespace rmm

extern "C" void *take(size_t bytes, int)
{
    rmm::device_buffer buffer;

    try {
        buffer.allocate_async(bytes);
    } catch (const std::exception &) {
        return nullptr;
    }
    return new rmm::device_buffer(buffer);
}

extern "C" void give(rmm::device_buffer *buffer, int)
{
    buffer->deallocate_async();
    delete buffer;
}
