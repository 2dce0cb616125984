/* Runs every plugins/NAME/cases/X.pfir: text in, text out, and the same numbers before and after.
 *
 *   ; passes: a,b       the default is NAME
 *   ; option: a.x=1     as for `opt`
 *   ; run               instead of passes: only checks the whole tuned path against the reference kernels
 *   ; no numbers        the numbers are not checked, as for a graph with an opaque op
 *   ; expect:           before the exact result; without it the graph must stay unchanged
 *
 * A float32 weight without elements is filled with seeded noise. */
#include "support/support.h"

#include <glob.h>
#include <stdlib.h>

static glob_t files;

static const char *directive(const char *text, const char *name)
{
    const char *line = strstr(text_of("\n%s", text), text_of("\n; %s", name));
    if (!line)
        return NULL;
    line += strlen("\n; ") + strlen(name);
    return text_of("%.*s", (int)strcspn(line, "\n"), line);
}

static void fill_weights(void)
{
    unsigned seed = 1;
    for (pf_op op = pf_first_op(host, pf_body(host)), next; op.id; op = next) {
        next = pf_next_op(host, op);
        if (!pf_op_is(host, op, "constant") || pf_constant_bytes(host, pf_result(host, op, 0)).at)
            continue;
        pf_tensor noise = {pf_type_of(host, pf_result(host, op, 0)), NULL};
        pf_insert_before(host, op);
        pf_value filled = pf_new_constant(host, &noise, true);
        for (size_t i = 0; i < (size_t)pf_element_count(&noise.type); i++)
            pf_put_float(host, &noise, i, rand_r(&seed) / (double)RAND_MAX - 0.5);
        pf_replace(host, op, &filled, 1);
    }
}

static const char *after_passes(const char *model, const char *passes, const char *option)
{
    outcome done = option
                       ? PASSFORGE("opt", model, "-o", "after.pfir", "--passes", passes, "--option", option)
                       : PASSFORGE("opt", model, "-o", "after.pfir", "--passes", passes);
    ASSERT_DONE(done);
    return read_text("after.pfir");
}

START_TEST(case_holds)
{
    const char *path = files.gl_pathv[_i], *text = read_text(path);
    const char *plugin = path + strlen(SOURCE_DIR "/plugins/"), *expected = strstr(text, "; expect:\n");
    const char *passes = directive(text, "passes: "), *run = directive(text, "run");
    write_bytes("case.pfir", text, expected ? (size_t)(expected - text) : strlen(text));
    pf_load(host, "case.pfir", NULL);
    fill_weights();
    pf_save(host, "before.pfir");
    ck_assert_msg(!pf_host_error(host), "%s: %s", plugin, pf_host_error(host));

    outcome verdict = {0};
    if (run && !*run) {
        verdict = PASSFORGE("verify", "before.pfir", "before.pfir", "--device", "cpu");
    } else {
        const char *unchanged = after_passes("before.pfir", "", NULL);
        const char *result =
            after_passes("before.pfir", passes ? passes : text_of("%.*s", (int)strcspn(plugin, "/"), plugin),
                         directive(text, "option: "));
        const char *weights = strstr(result, "weights \"after.pfweights\"\n");
        if (weights && expected)
            result = text_of("%.*s%s", (int)(weights - result), result, strchr(weights, '\n') + 1);
        ck_assert_msg(strcmp(result, expected ? strchr(expected, '\n') + 1 : unchanged) == 0,
                      "%s gave:\n%.3000s", plugin, result);
        if (!directive(text, "no numbers"))
            verdict = PASSFORGE("verify", "before.pfir", "after.pfir", "--device", "cpu");
    }
    ck_assert_msg(verdict.status == 0, "%s: %s", plugin, verdict.err);
}
END_TEST

void add_tests(TCase *tests)
{
    glob(SOURCE_DIR "/plugins/*/cases/*.pfir", 0, NULL, &files);
    tcase_add_loop_test(tests, case_holds, 0, (int)files.gl_pathc);
}
