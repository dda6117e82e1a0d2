#include "report/util/escape.h"

#include "tests/unit/support.h"

#include <stdlib.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"

static void each_target_gets_plain_text(void **state)
{
    static const struct {
        enum escape_for target;
        const char *text, *escaped;
    } cases[] = {
        {FOR_TERMINAL, "caf\xc3\xa9 <a> \"q\"", "caf\xc3\xa9 <a> \"q\""},
        {FOR_TERMINAL, "\033[2J\a\r\n\x7f", "\\x1b[2J\\x07\\x0d\\x0a\\x7f"},
        {FOR_TERMINAL, "\xc2\x9b", "\\xc2\\x9b"},
        {FOR_TERMINAL, "\xe2\x80\xa8", "\\xe2\\x80\\xa8"},
        {FOR_TERMINAL, "\xc0\xaf", "\\xc0\\xaf"},
        {FOR_TERMINAL, "\xed\xa0\x80", "\\xed\\xa0\\x80"},
        {FOR_TERMINAL, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},
        {FOR_TERMINAL, "\xe2\x82", "\\xe2\\x82"},
        {FOR_JSON, "\"\\\n\xff", "\\\"\\\\\\u000a" REPLACEMENT},
        {FOR_JSON, "f<int></script><!--", "f<int>\\u003c/script>\\u003c!--"},
        {FOR_HTML, "<b>&\"'", "&#60;b&#62;&#38;&#34;&#39;"},
        {FOR_CSV, "a,\"b\"", "a,\"\"b\"\""},
        {FOR_CSV, "=1+1", "'=1+1"},
        {FOR_CSV, "  @x", "'  @x"},
        {FOR_CSV, "\t=1", "\\x09=1"},
        {FOR_CSV, "", ""},
        {FOR_FOLDED, "a;b\n", "a,b\\x0a"},
        {FOR_UTF8, "a\n\xff", "a\n" REPLACEMENT},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char *escaped = escape_copy(cases[i].text, cases[i].target);

        assert_string_equal(escaped, cases[i].escaped);
        free(escaped);
    }
}

static void width_counts_columns(void **state)
{
    (void)state;
    assert_int_equal(escape_width("caf\xc3\xa9"), 4);
    assert_int_equal(escape_width("\xe6\xa0\xb8"), 2);
    assert_int_equal(escape_width("\033"), 4);
}

static void fit(const char *text, size_t width, char *out, size_t size)
{
    FILE *file = fmemopen(memset(out, 0, size), size, "w");
    size_t used = escape_fit(file, text, width);

    fclose(file);
    assert_int_equal(used, escape_width(out));
    assert_in_range(used, 0, width);
}

static void fitting_cuts_the_middle_and_never_overflows(void **state)
{
    char out[256];

    (void)state;
    fit("0123456789abcdef", 16, out, sizeof out);
    assert_string_equal(out, "0123456789abcdef");
    fit("0123456789abcdef", 13, out, sizeof out);
    assert_string_equal(out, "012345...cdef");
    for (size_t width = 0; width < 30; width++)
        fit("\xe6\xa0\xb8\033x\xff\xc3\xa9 and \xe6\xa0\xb8\xe6\xa0\xb8", width, out, sizeof out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_target_gets_plain_text),
        cmocka_unit_test(width_counts_columns),
        cmocka_unit_test(fitting_cuts_the_middle_and_never_overflows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
