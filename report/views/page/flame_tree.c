/* The flame graphs, as trees of bounded size. flames.js draws them. */
#include "report/views/flames.h"
#include "report/views/page/launches.h"
#include "report/views/page/parts.h"

#include <stdlib.h>

struct flame_node {
    struct flame_frame frame;
    const struct kernel *kernel; /* if it is one */
    uint64_t weight;
    struct flame_node *child, *sibling;
};

struct flame_tree {
    struct arena arena;
    struct flame_node root;
    struct map by_place;
    VEC(uint64_t *) weights;
    const struct named_kernels *kernels;
};

static struct flame_node *child_of(struct flame_tree *tree, struct flame_node *parent,
                                   const struct flame_frame *frame)
{
    const uint64_t key[] = {(uintptr_t)parent, XXH3_64bits(frame->label, strlen(frame->label))};
    void **slot = map_slot(&tree->by_place, &tree->arena, key, sizeof key);

    if (!*slot) {
        struct flame_node *node = *slot = ARENA_NEW(&tree->arena, struct flame_node);

        *node = (struct flame_node){
            {arena_format(&tree->arena, "%s", frame->label), frame->role},
            frame->role == FLAME_LEAF ? launches_kernel(tree->kernels, frame->label) : NULL,
            .sibling = parent->child};
        parent->child = node;
        VEC_PUSH(&tree->arena, tree->weights, &node->weight);
    }
    return *slot;
}

static void add_stack(void *context, const struct flame_frame *frames, size_t depth,
                      uint64_t weight)
{
    struct flame_tree *tree = context;
    struct flame_node *node = &tree->root;
    bool has_role[FLAME_LEAF + 1] = {0};

    for (size_t i = 0; i < depth; i++)
        has_role[frames[i].role] = true;
    node->weight += weight;

    /* Otherwise such a stack would vanish while the libraries' frames are hidden. */
    if (has_role[FLAME_LIBRARY] && !has_role[FLAME_USERS]) {
        node = child_of(tree, node, &(struct flame_frame){"(only libraries' frames)", FLAME_LEAF});
        node->weight += weight;
    }
    for (size_t i = 0; i < depth; i++) {
        node = child_of(tree, node, &frames[i]);
        node->weight += weight;
    }
}

static int heaviest_first(const void *left, const void *right)
{
    return descending(**(uint64_t *const *)left, **(uint64_t *const *)right);
}

/* The weight that a node must exceed for at most `most` to stay. */
static uint64_t cutoff(struct flame_tree *tree, size_t most)
{
    if (tree->weights.count <= most)
        return 0;
    qsort(tree->weights.at, tree->weights.count, sizeof(uint64_t *), heaviest_first);
    return *tree->weights.at[most];
}

static void write_node(struct page *page, struct json *json, size_t depth,
                       const struct flame_node *node)
{
    json_number(json, NULL, depth);
    json_number(json, NULL, page_word(page, node->frame.label));
    json_number(json, NULL, node->frame.role);
    json_number(json, NULL, node->weight);
    json_number(json, NULL, node->kernel ? page_word(page, node->kernel->name) : 0);
}

/* Each node stands before its children. Those at or under the cutoff become one. */
static void write_below(struct page *page, struct json *json, const struct flame_node *node,
                        size_t depth, uint64_t least)
{
    uint64_t small_count = 0, small_weight = 0;

    write_node(page, json, depth, node);
    for (const struct flame_node *child = node->child; child; child = child->sibling) {
        if (child->weight > least) {
            write_below(page, json, child, depth + 1, least);
        } else {
            small_count++;
            small_weight += child->weight;
        }
    }
    if (small_count)
        write_node(page, json, depth + 1,
                   &(struct flame_node){{PAGE_SAY("(%s smaller frame%s, not on this page)",
                                                  COUNT(small_count), PLURAL(small_count)),
                                         FLAME_LEAF},
                                        .weight = small_weight});
}

/* Frees it too. */
static void write_tree(struct page *page, struct json *json, const char *key,
                       struct flame_tree *tree)
{
    if (tree->root.weight) {
        json_open(json, key, '[');
        write_below(page, json, &tree->root, 0, cutoff(tree, page->limits.flame_nodes));
        json_close(json, ']');
    }
    arena_free(&tree->arena);
}

/* Tensors are counted by line, not by stack, so their graph is one frame high. */
static void add_tensors(struct flame_tree *tree, const struct tensors *tensors)
{
    VEC_EACH(each, tensors->lines) {
        const struct line *line = (*each)->stack->line;
        bool is_users = line->location.frame && frame_is_users(line->location.frame);

        if ((*each)->bytes)
            add_stack(tree, &(struct flame_frame){line->label, is_users ? FLAME_USERS : FLAME_LEAF},
                      1, (*each)->bytes);
    }
}

void page_write_flames(struct page *page, struct json *json, const struct model *model)
{
    struct named_kernels kernels = launches_index(&page->arena, model, "");
    const struct flame_tree empty = {.root.frame = {"all", FLAME_LEAF}, .kernels = &kernels};
    struct flame_tree tree = empty;

    json_open(json, "flames", '{');
    add_tensors(&tree, &model->tensors);
    write_tree(page, json, "tensor-bytes", &tree);
    for (enum weight weight = 0; weight < WEIGHTS; weight++) {
        tree = empty;
        flames_each(model, weight, add_stack, &tree);
        write_tree(page, json, weight_names[weight], &tree);
    }
    json_close(json, '}');
}
