#include "preload/libraries/plans.h"

#include "collector/recording/hash.h"
#include "common/util/lock.h"

#include <stdlib.h>

enum { BUCKET_BITS = 13 };

struct kept_plan {
    struct kept_plan *_Atomic next;
    struct plan_key key;
    struct product_arguments product;
};

static struct lock lock;
static struct kept_plan *_Atomic buckets[1 << BUCKET_BITS];

static struct kept_plan *_Atomic *bucket_of(struct plan_key key)
{
    return &buckets[hash_to_bits(key.library + key.handle, BUCKET_BITS)];
}

/* The link that leads to the plan, or else the one that ends its bucket. */
static struct kept_plan *_Atomic *link_of(struct plan_key key)
{
    struct kept_plan *_Atomic *link = bucket_of(key);

    while (*link && ((*link)->key.handle != key.handle || (*link)->key.library != key.library))
        link = &(*link)->next;
    return link;
}

bool plans_find(struct plan_key key, struct product_arguments *product)
{
    *product = (struct product_arguments){0};
    if (!lock_take(&lock))
        return false;

    const struct kept_plan *plan = *link_of(key);

    if (plan)
        *product = plan->product;
    lock_release(&lock);
    return plan;
}

/* Most descriptors that are destroyed were never kept. */
void plans_forget(struct plan_key key)
{
    if (!*bucket_of(key) || !lock_take(&lock))
        return;

    struct kept_plan *_Atomic *link = link_of(key), *plan = *link;

    if (plan)
        *link = plan->next;
    lock_release(&lock);
    free(plan);
}

void plans_keep(struct plan_key key, const struct product_arguments *product)
{
    int saved = errno;
    struct kept_plan *plan = malloc(sizeof *plan);

    plans_forget(key);
    if (plan && lock_take(&lock)) {
        *plan = (struct kept_plan){*bucket_of(key), key, *product};
        *bucket_of(key) = plan;
        lock_release(&lock);
    } else {
        free(plan);
    }
    errno = saved;
}
