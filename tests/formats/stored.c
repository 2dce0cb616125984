/* Files of each released format version, in tests/stored, still open whole. */
#include "support/support.h"

#include <math.h>
#include <sys/stat.h>

#define STORED SOURCE_DIR "/tests/stored/1"

/* [10, 1] by the transpose of [[1, 2], [3, 4]], plus [0.5, -0.5]. */
static void assert_computes_the_layer(const char *model)
{
    ASSERT_DONE(PASSFORGE("run", model, "--input", "x=" STORED "/x.npy", "--plugin-path", STORED "/plugin",
                          "--output-dir", "out"));
    pf_floats y = read_float_npy("out/output_0.npy"), z = read_float_npy("out/output_1.npy");
    ck_assert(y.len == 2 && y.at[0] == 12.5 && y.at[1] == 33.5);
    ck_assert_double_eq_tol(z.at[0], 12.5 / (1 + exp(-12.5)), 2e-6);
}

START_TEST(the_text_form_and_its_weights)
{
    assert_computes_the_layer(STORED "/model.pfir");
}
END_TEST

START_TEST(a_manifest_with_its_rules_pipeline_and_target)
{
    ASSERT_DONE(PASSFORGE("opt", STORED "/model.pfir", "-o", "m.json", "--plugin-path", STORED "/plugin",
                          "--pipeline", "stored_pipeline", "--target", "stored_target"));
    ASSERT_CONTAINS(read_text("m.json"), "3.stored_linear");
    ASSERT_CONTAINS(read_text("m.json"), "1.sigmoid");
    assert_computes_the_layer("m.json");
}
END_TEST

START_TEST(a_part_is_known_by_its_meta_and_replaced)
{
    ck_assert(mkdir("part_1", 0700) == 0);
    copy_file(STORED "/part_1/meta.json", "part_1/meta.json");
    copy_file(STORED "/part_1/model.pfir", "part_1/model.pfir");
    ASSERT_DONE(PASSFORGE("run", "part_1"));
    ASSERT_DONE(PASSFORGE("decompose", STORED "/model.pfir", "-o", ".", "--parts", "1"));
    ck_assert(!exists("part_1/model.pfir"));
}
END_TEST

START_TEST(score_records)
{
    json_t *levels = json_object_get(
        json_printed(PASSFORGE("score", "--merge", STORED "/scores.jsonl", "--json")), "levels");
    /* At t = -6: a speed-up of 4, and a failure. */
    ck_assert_double_eq_tol(json_number_value(json_object_get(json_array_get(levels, 4), "S")), sqrt(4 * 0.1),
                            1e-8);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_text_form_and_its_weights);
    tcase_add_test(tests, a_manifest_with_its_rules_pipeline_and_target);
    tcase_add_test(tests, a_part_is_known_by_its_meta_and_replaced);
    tcase_add_test(tests, score_records);
}
