#include "common/util/filter_rules.h"
#include "tests/unit/support.h"

#include <linux/seccomp.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF(test, value, yes, no) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, yes, no)
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define FATAL(rules)                                                                               \
    filter_rules_fatal(&(struct sock_fprog){sizeof(rules) / sizeof *(rules), rules})

static syscall_set only(long number)
{
    size_t row = 0;

    while (filter_calls[row].number != number)
        row++;
    return (syscall_set)1 << row;
}

static void a_list_of_allowed_calls_kills_for_the_rest(void **state)
{
    struct sock_filter rules[] = {LOAD(nr), IF(BPF_JEQ, SYS_openat, 1, 0), ANSWER(KILL_PROCESS),
                                  ANSWER(ALLOW)};

    (void)state;
    assert_int_equal(FATAL(rules), ALL_FILTER_CALLS & ~only(SYS_openat));
}

static void errors_and_other_processors_calls_are_harmless(void **state)
{
    struct sock_filter rules[] = {LOAD(arch),
                                  IF(BPF_JEQ, 3, 4, 0),
                                  LOAD(nr),
                                  IF(BPF_JGE, 0x40000000, 2, 0),
                                  BPF_STMT(BPF_JMP | BPF_JA, 0),
                                  ANSWER(ERRNO | 1),
                                  ANSWER(KILL)};

    (void)state;
    assert_int_equal(FATAL(rules), 0);
}

static void a_call_that_some_argument_makes_fatal_counts(void **state)
{
    struct sock_filter rules[] = {LOAD(nr),     IF(BPF_JEQ, SYS_unshare, 0, 3),
                                  LOAD(args),   IF(BPF_JSET, CLONE_NEWUSER, 0, 1),
                                  ANSWER(TRAP), ANSWER(ALLOW)};

    (void)state;
    assert_int_equal(FATAL(rules), only(SYS_unshare));
}

static void a_computed_answer_may_be_anything(void **state)
{
    struct sock_filter rules[] = {LOAD(args), BPF_STMT(BPF_RET | BPF_A, 0)};

    (void)state;
    assert_int_equal(FATAL(rules), ALL_FILTER_CALLS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_of_allowed_calls_kills_for_the_rest),
        cmocka_unit_test(errors_and_other_processors_calls_are_harmless),
        cmocka_unit_test(a_call_that_some_argument_makes_fatal_counts),
        cmocka_unit_test(a_computed_answer_may_be_anything),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
