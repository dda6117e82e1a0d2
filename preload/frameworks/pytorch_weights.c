/* Says which tensors are a model's weights, however they came to the GPU. */
#include "collector/recording/recorder.h"
#include "collector/stacks/layers.h"
#include "preload/frameworks/pytorch_parts.h"

/* Each of TensorImpl and StorageImpl has what it holds after its methods and its counts. */
enum { HELD = 16 };

/* Where a tensor's Python object has its TensorImpl. */
static int payload;

static void write_weights(const struct frame_reader *reader, uintptr_t dictionary, uint32_t layer)
{
    struct python_items items = python_items_of(reader, dictionary);

    for (size_t i = 0; i < items.count; i++) {
        uintptr_t object = python_item_at(reader, &items, i).value;
        uintptr_t tensor =
            python_is_of_made_class(reader, object) ? pointer_at(reader, object, payload) : 0;
        uintptr_t address = pointer_at(reader, pointer_at(reader, tensor, HELD), HELD);

        if (address)
            recorder_write(
                &(struct record){RECORD_WEIGHT, .weight = {recorder_now(), address, layer}});
    }
}

static void visit(const struct frame_reader *reader, uintptr_t object, uint32_t layer)
{
    write_weights(reader, python_attribute(reader, object, "_parameters"), layer);
    write_weights(reader, python_attribute(reader, object, "_buffers"), layer);
}

/* Before 2.10 a flag comes first, which says whether the object owns the tensor. */
void pytorch_weights_start(int minor_version)
{
    payload = minor_version >= 10 ? 16 : 24;
    layers_start(visit);
}
