#include "report/runs/product_notes.h"

#include <string.h>

/* The library, if this stack reaches a copy of it that is linked into something else. */
static const char *static_library_in(const struct stack *stack)
{
    static const char *const libraries[] = {"cuBLAS", "cuDNN", "cuFFT"};

    FRAMES_EACH(frame, stack->frames) {
        const char *module_owner;

        if (frame->owner != OWNER_LIBRARY ||
            owners_of_module(frame->module, &module_owner) == OWNER_LIBRARY)
            continue;
        for (size_t i = 0; i < COUNT_OF(libraries); i++)
            if (frame->function &&
                strncasecmp(frame->function, libraries[i], strlen(libraries[i])) == 0)
                return libraries[i];
    }
    return NULL;
}

void product_notes_write(struct verdict *verdict, const struct model *model)
{
    if (!replay_measured(model->replay, MEASURED_PRODUCTS))
        return;
    VEC_EACH(use, model->operators.uses) {
        const char *library = static_library_in((*use)->stack);

        if (library)
            verdict_note(verdict,
                         "%s is linked statically, so its products were not measured; link its "
                         "shared library to see them.",
                         library);
    }
}
