#include "common/util/filter_rules.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>

#ifdef __aarch64__
#define OWN_ARCH AUDIT_ARCH_AARCH64
#else
#define OWN_ARCH AUDIT_ARCH_X86_64
#endif

/* The kernel takes any action that it does not know as an order to kill. */
static bool is_fatal_answer(uint32_t answer)
{
    const uint32_t action = answer & 0xffff0000U, to_supervisor = 0x7fc00000U;

    return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
           action != SECCOMP_RET_TRACE && action != SECCOMP_RET_ERRNO && action != to_supervisor;
}

/* Rules only jump forward, so one pass sees every rule that can be reached. */
struct pass {
    uint8_t reached[BPF_MAXINSNS / 8];
    bool has_value; /* the accumulator is known, which it is only while there is a single path */
    bool has_forked;
    uint32_t value;
};

static void reach(struct pass *pass, size_t index)
{
    if (index < BPF_MAXINSNS)
        pass->reached[index / 8] |= (uint8_t)(1 << index % 8);
}

static bool holds(const struct sock_filter *rule, uint32_t value)
{
    return BPF_OP(rule->code) == BPF_JEQ   ? value == rule->k
           : BPF_OP(rule->code) == BPF_JGT ? value > rule->k
           : BPF_OP(rule->code) == BPF_JGE ? value >= rule->k
                                           : (value & rule->k) != 0;
}

static void jump(struct pass *pass, const struct sock_filter *rule, size_t next)
{
    if (BPF_OP(rule->code) == BPF_JA) {
        reach(pass, next + rule->k);
    } else if (pass->has_value && BPF_SRC(rule->code) == BPF_K) {
        reach(pass, next + (holds(rule, pass->value) ? rule->jt : rule->jf));
    } else {
        pass->has_forked = true;
        pass->has_value = false;
        reach(pass, next + rule->jt);
        reach(pass, next + rule->jf);
    }
}

/* Where the answer depends on more than the call's number, such as an argument, both ways count. */
static bool is_fatal(const struct sock_fprog *filter, uint32_t number)
{
    struct pass pass = {.reached = {1}};

    for (size_t i = 0; i < filter->len && i < BPF_MAXINSNS; i++) {
        const struct sock_filter *rule = &filter->filter[i];

        if (!(pass.reached[i / 8] >> i % 8 & 1))
            continue;
        if (BPF_CLASS(rule->code) == BPF_RET) {
            if (BPF_RVAL(rule->code) != BPF_K || is_fatal_answer(rule->k))
                return true;
        } else if (BPF_CLASS(rule->code) == BPF_JMP) {
            jump(&pass, rule, i + 1);
        } else {
            bool is_number = rule->k == offsetof(struct seccomp_data, nr);

            pass.has_value = !pass.has_forked && rule->code == (BPF_LD | BPF_W | BPF_ABS) &&
                             (is_number || rule->k == offsetof(struct seccomp_data, arch));
            pass.value = is_number ? number : OWN_ARCH;
            reach(&pass, i + 1);
        }
    }
    return false;
}

syscall_set filter_rules_fatal(const struct sock_fprog *filter)
{
    syscall_set fatal = 0;

    for (size_t i = 0; i < FILTER_CALLS; i++)
        fatal |= (syscall_set)is_fatal(filter, (uint32_t)filter_calls[i].number) << i;
    return fatal;
}
