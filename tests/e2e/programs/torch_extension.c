/* Stands in for torch/_C.so and what it links: enough for cuprof to start following a model. */
#include <stdint.h>

struct node_pointer {
    void *words[3];
};

void torch_entry_point(void) __asm__("PyInit__C");
uint64_t torch_next_number(void) __asm__("_ZN2at15sequence_number17get_and_incrementEv");
uint64_t torch_thread_number(void) __asm__("_ZN2at14RecordFunction15currentThreadIdEv");
struct node_pointer torch_running_node(void) __asm__("_ZN5torch8autograd16get_current_nodeEv");
const char *torch_label_name(const void *label) __asm__("_ZNK2at14RecordFunction4nameEv");
uint64_t torch_add_observer(void) __asm__("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");

void torch_entry_point(void)
{
}

uint64_t torch_next_number(void)
{
    return 0;
}

uint64_t torch_thread_number(void)
{
    return 1;
}

struct node_pointer torch_running_node(void)
{
    return (struct node_pointer){{0}};
}

const char *torch_label_name(const void *label)
{
    return label;
}

uint64_t torch_add_observer(void)
{
    return 1;
}
