#include "preload/hooks/images.h"

#include "collector/code/cubins.h"
#include "collector/code/leading_kernels.h"
#include "preload/driver/driver.h"

enum { MOST_DEBUG_IMAGES = 1024 };

/* As in the toolkit's fatbinary_section.h. The runtime passes its fat binaries in one of these. */
#define WRAPPER_MAGIC 0x466243b1U
struct fatbin_wrapper {
    uint32_t magic, version;
    const void *fatbin;
};

#define FATBIN_MAGIC 0xba55ed50U
struct fatbin_header {
    uint32_t magic;
    uint16_t version, size;
    uint64_t entries_size;
};

enum { ENTRY_IS_PTX = 1, ENTRY_IS_CUBIN = 2, ENTRY_IS_DEBUG = 1 << 1 };
struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t unread[3], architecture, unread_name[2];
    uint64_t flags;
};

static struct debug_image {
    _Atomic uintptr_t handle, module;
} debug_images[MOST_DEBUG_IMAGES];
static atomic_size_t debug_count; /* no slot past it was ever used */

static struct debug_image *debug_image_of(uintptr_t handle)
{
    for (size_t i = 0; handle && i < debug_count; i++)
        if (debug_images[i].handle == handle || debug_images[i].module == handle)
            return &debug_images[i];
    return NULL;
}

/* The driver gives an unloaded image's handle to another. */
static void forget(uintptr_t handle)
{
    struct debug_image *image = debug_image_of(handle);

    if (!image)
        return;
    image->module = 0;
    if (image->handle == handle)
        image->handle = 0;
}

static void add_debug_image(uintptr_t handle)
{
    for (size_t i = 0; i < MOST_DEBUG_IMAGES; i++) {
        uintptr_t none = 0;

        if (!atomic_compare_exchange_strong(&debug_images[i].handle, &none, handle))
            continue;
        for (size_t count = debug_count;
             count <= i && !atomic_compare_exchange_weak(&debug_count, &count, i + 1);)
            continue;
        return;
    }
}

/* Of the current GPU, or of the first if there is no context yet. */
static uint32_t gpu_architecture(void)
{
    CUdevice device = 0;
    int major = 0, minor = 0;

    if (driver.context_device(&device) != CUDA_SUCCESS)
        device = 0;
    driver.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return (uint32_t)(10 * major + minor);
}

static bool is_elf(const void *bytes)
{
    return strncmp(bytes, ELFMAG, SELFMAG) == 0;
}

/*
 * The driver takes the newest cubin of the GPU's generation that is no newer than the GPU, and
 * with none it compiles PTX.
 */
static void read_fatbin(uintptr_t handle, const uint8_t *fatbin)
{
    uint32_t wanted = gpu_architecture();
    struct fatbin_header header;
    struct fatbin_entry entry, best = {0};
    struct byte_run cubin = {0};
    uint64_t ptx_flags = 0;

    memcpy(&header, fatbin, sizeof header);

    struct byte_run entries = {fatbin + header.size, header.entries_size};

    for (uint64_t at = 0; read_at(entries, at, &entry, sizeof entry);
         at += entry.header_size + entry.size) {
        struct byte_run contents = part_of(entries, at + entry.header_size, entry.size);

        if (contents.size < SELFMAG)
            break;
        if (entry.kind == ENTRY_IS_PTX && entry.architecture <= wanted)
            ptx_flags = entry.flags;
        if (entry.kind == ENTRY_IS_CUBIN && entry.architecture / 10 == wanted / 10 &&
            entry.architecture <= wanted && entry.architecture > best.architecture) {
            best = entry;
            cubin = contents;
        }
    }
    if (cubin.at && is_elf(cubin.at))
        cubins_keep(cubin.at, cubin.size);
    else if ((cubin.at ? best.flags : ptx_flags) & ENTRY_IS_DEBUG)
        add_debug_image(handle);
}

/* The program gives no size. The compiler puts the table of sections after their contents. */
static void read_cubin(const void *cubin)
{
    Elf64_Ehdr header;

    memcpy(&header, cubin, sizeof header);
    if (header.e_ident[EI_CLASS] == ELFCLASS64)
        cubins_keep(cubin, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
}

/* Compares a byte at a time, since the image may be a shorter text. */
static bool has_magic(const void *image, uint32_t magic)
{
    return image && strncmp(image, (const char *)&magic, sizeof magic) == 0;
}

void images_note_load(uintptr_t handle, const void *image)
{
    struct fatbin_wrapper wrapper;

    forget(handle);
    if (has_magic(image, WRAPPER_MAGIC)) {
        memcpy(&wrapper, image, sizeof wrapper);
        image = wrapper.fatbin;
    }
    if (has_magic(image, FATBIN_MAGIC))
        read_fatbin(handle, image);
    else if (image && is_elf(image))
        read_cubin(image);
}

void images_note_kernel(uintptr_t handle, const char *name)
{
    if (debug_image_of(handle))
        leading_kernels_mark_debug(name);
}

void images_note_module(uintptr_t library, uintptr_t module)
{
    forget(module);

    struct debug_image *image = debug_image_of(library);

    if (image)
        image->module = module;
}
