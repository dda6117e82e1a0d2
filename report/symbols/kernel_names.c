#include "report/symbols/kernel_names.h"

#include "report/symbols/names.h"

#include <stdbool.h>
#include <string.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MOST_WORDS = 3 };

/* Parts of the names of templates whose arguments say what they do. */
static const char *const carriers[] = {"elementwise_kernel",
                                       "at::native::reduce_kernel",
                                       "multi_tensor_apply_kernel",
                                       "cuda_parallel_launch_",
                                       "cutlass::Kernel",
                                       "cutlass::device_kernel",
                                       "for_each::static_kernel",
                                       "_kernel_agent",
                                       "forall_cuda_kernel",
                                       "amrex::launch_global",
                                       NULL};

/* The starts of words that name a template's machinery. */
static const char *const machinery[] = {"operator",
                                        "lambda",
                                        "const",
                                        "array",
                                        "Array",
                                        "tuple",
                                        "unsigned",
                                        "TensorIterator",
                                        "TensorList",
                                        "OffsetCalculator",
                                        "TrivialOffset",
                                        "LoadWith",
                                        "StoreWith",
                                        "gpu_kernel",
                                        "func_wrapper",
                                        "ReduceOp",
                                        "AUnaryFunctor",
                                        "BUnaryFunctor",
                                        "BinaryFunctor",
                                        "__nv_",
                                        "Parallel",
                                        "RangePolicy",
                                        "TeamPolicy",
                                        "MDRangePolicy",
                                        "IndexType",
                                        "Schedule",
                                        "Cuda",
                                        "CombinedFunctor",
                                        "FunctorAnalysis",
                                        "FunctorPattern",
                                        "REDUCE",
                                        "Reducer",
                                        "policy",
                                        "Policy",
                                        "op_wrapper",
                                        NULL};

/* Whole words that name a type of element, which comes last, or nothing. */
static const char *const elements[] = {"float", "double", "Half", "BFloat16", NULL};
static const char *const fillers[] = {"int",   "long",  "char",   "bool",    "void", "true",
                                      "false", "short", "Static", "Dynamic", NULL};

static bool is_among(const char *const *list, const char *word, bool is_whole)
{
    for (; *list; list++)
        if (strncmp(word, *list, strlen(*list) + is_whole) == 0)
            return true;
    return false;
}

static bool is_carrier(const char *name, const char *arguments)
{
    for (const char *const *carrier = carriers; *carrier; carrier++)
        if (memmem(name, (size_t)(arguments - name), *carrier, strlen(*carrier)))
            return true;
    return false;
}

static const char *functor_of(struct arena *arena, const char *arguments)
{
    const char *words[MOST_WORDS + 1] = {NULL}, *element = NULL, *rest = "";
    size_t count = 0;

    for (const char *at = arguments; *(at += strcspn(at, WORD)); at += strspn(at, WORD)) {
        const char *word = arena_text(arena, at, strspn(at, WORD));

        if (is_among(elements, word, true))
            element = element ? element : word;
        else if (count < MOST_WORDS - 1 && at[strlen(word)] != ':' && *word > '9' &&
                 !is_among(machinery, word, false) && !is_among(fillers, word, true) &&
                 !is_among(words, word, true))
            words[count++] = word;
    }
    words[count] = count ? element : NULL;
    for (size_t i = 1; words[i]; i++)
        rest = arena_format(arena, "%s%s%s", rest, i > 1 ? ", " : "", words[i]);
    return *rest ? arena_format(arena, "%s<%s>", words[0], rest) : words[0];
}

/* For "<step(int, int)::{lambda(int)#2}>", "step::lambda#2": the template only runs the loop. */
static const char *lambda_of(struct arena *arena, const char *arguments)
{
    const char *function = arguments + 1, *end = function + strspn(function, WORD ":");
    const char *lambda = strstr(function, "::{lambda(");
    const char *after = *end == '(' ? end + strcspn(end, ")") + 1 : end - strlen("::");

    if (!lambda || after != lambda || !strchr(lambda, '#'))
        return NULL;

    const char *name =
        arena_text(arena, function, (size_t)(*end == '(' ? end - function : lambda - function));
    const char *scope = strrchr(name, ':'), *number = strchr(lambda, '#') + 1;

    return arena_format(arena, "%s::lambda#%.*s", scope ? scope + 1 : name,
                        (int)strspn(number, "0123456789"), number);
}

const char *kernel_names_shorten(struct arena *arena, const char *name)
{
    const char *arguments = strchr(name, '<');
    const char *functor = !arguments                    ? NULL
                          : is_carrier(name, arguments) ? functor_of(arena, arguments)
                                                        : lambda_of(arena, arguments);

    return functor ? functor : names_shorten(arena, name);
}

/* GCC writes "step$17$_omp_fn$0", and "__solver_MOD_step$_omp_fn$0" for a module's routine. */
const char *kernel_names_routine(struct arena *arena, const char *name)
{
    const char *in_module = strstr(name, "_MOD_"),
               *start = in_module ? in_module + strlen("_MOD_") : name;

    return strstr(start, "$_omp_fn$")
               ? names_demangle(arena, arena_text(arena, start, strcspn(start, "$")))
               : NULL;
}

const char *kernel_names_difference(struct arena *arena, const char *name, const char *other)
{
    while (*(name += strcspn(name, WORD))) {
        size_t length = strspn(name, WORD);

        other += strcspn(other, WORD);
        if (name[length] != ':' &&
            (length != strspn(other, WORD) || strncmp(name, other, length) != 0))
            return arena_text(arena, name, length);
        name += length;
        other += strspn(other, WORD);
    }
    return NULL;
}
