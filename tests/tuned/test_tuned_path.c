/* Random graphs give the same outputs on the tuned path, or a GPU, as on the reference kernels, as sizes
 * change. */
#include "random_graph.h"

#include <check.h>
#include <dlfcn.h>
#include <math.h>
#include <pf_host.h>
#include <stdlib.h>
#include <unistd.h>

enum { GRAPHS = 100, MOST_OUTPUTS = 16, RUNS_TO_REPLAY = 3, SKIPPED = 77 };

typedef struct {
    int channels;
    size_t outputs;
    pf_session reference, tuned;
} trial;

static pf_ctx *cx;

/* NULL for the CPU. */
static const char *device(void)
{
    return getenv("PASSFORGE_TEST_DEVICE");
}

static void open_host(void)
{
    cx = pf_host_open(NULL, 0);
    ck_assert_ptr_nonnull(cx);
}

static void close_host(void)
{
    pf_host_close(cx);
}

static void expect_no_error(void)
{
    ck_assert_msg(!pf_host_error(cx), "%s", pf_host_error(cx));
}

static size_t count_ops(const char *name)
{
    size_t count = 0;
    PF_EACH_OP(cx, op, pf_body(cx))
        count += pf_op_is(cx, op, name);
    return count;
}

static trial load_random_graph(int seed)
{
    char path[] = "random-XXXXXX.pfir";
    FILE *file = fdopen(mkstemps(path, (int)strlen(".pfir")), "w");
    ck_assert_ptr_nonnull(file);
    seed_random(seed);
    trial t = {write_random_graph(file)};
    ck_assert_int_eq(fclose(file), 0);
    pf_load(cx, path, NULL);
    unlink(path);
    expect_no_error();
    t.outputs = count_ops("output");
    ck_assert_uint_le(t.outputs, MOST_OUTPUTS);
    return t;
}

static pf_tensor random_input(const int64_t *dims)
{
    pf_tensor input = {pf_tensor_type(PF_F32, 4, dims), NULL};
    size_t count = (size_t)pf_element_count(&input.type);
    float *numbers = pf_alloc(cx, count + 1, sizeof *numbers);
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = random_number();
    input.data = numbers;
    return input;
}

/* The bound within which the project agrees with Paddle. */
static void expect_agreement(const pf_tensor *tuned, const pf_tensor *reference)
{
    ck_assert_str_eq(pf_type_text(cx, tuned->type), pf_type_text(cx, reference->type));
    const float *actual = tuned->data, *expected = reference->data;
    size_t count = (size_t)pf_element_count(&reference->type);
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(expected[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= 1e-4 * largest + 1e-7))
            ck_abort_msg("element %zu is %.9g, not %.9g", i, actual[i], expected[i]);
}

static void compare_on(const trial *t, const int64_t *x_dims, const int64_t *other_dims)
{
    pf_tensor inputs[2], expected[MOST_OUTPUTS], actual[MOST_OUTPUTS];
    inputs[0] = random_input(x_dims);
    inputs[1] = random_input(other_dims);
    pf_session_run(cx, t->reference, inputs, 2, expected, t->outputs);
    for (int run = 0; run < (device() ? RUNS_TO_REPLAY : 1); run++) {
        pf_session_run(cx, t->tuned, inputs, 2, actual, t->outputs);
        expect_no_error();
        for (size_t i = 0; i < t->outputs; i++)
            expect_agreement(&actual[i], &expected[i]);
    }
}

START_TEST(random_graphs_agree_with_the_reference)
{
    trial t = load_random_graph(_i);
    t.reference = pf_session_open(cx, &(pf_run_options){.reference = true, .threads = 1});
    t.tuned = pf_session_open(cx, &(pf_run_options){.device = device(), .threads = _i % 2 ? 3 : 1});
    const int64_t small[] = {2, t.channels, 3, 5}, large[] = {1, t.channels, 13, 19};
    const int64_t one_row[] = {1, t.channels, 1, 5}, no_images[] = {0, t.channels, 3, 5};
    compare_on(&t, small, small);
    compare_on(&t, large, large);
    compare_on(&t, small, one_row); /* the residual turns out to broadcast */
    compare_on(&t, one_row, small); /* the product does */
    compare_on(&t, no_images, no_images);
    compare_on(&t, small, small);
}
END_TEST

/* Otherwise the comparison above might be of the reference kernels with themselves. */
START_TEST(every_convolution_reaches_a_tuned_kernel)
{
    load_random_graph(_i);
    size_t convolutions = count_ops("conv2d") + count_ops("conv2d_transpose");
    pf_run_pipeline(cx, "default");
    pf_run_pipeline(cx, "cpu");
    expect_no_error();
    size_t tuned = count_ops("cpu.conv") + count_ops("cpu.conv_transpose");
    PF_EACH_OP(cx, op, pf_body(cx))
        tuned += pf_op_is(cx, op, "cpu.conv_chain") ? pf_attr_ints(cx, op, "groups").len : 0;
    ck_assert_uint_eq(tuned, convolutions);
}
END_TEST

START_TEST(an_unknown_instruction_set_is_an_error)
{
    load_random_graph(0);
    setenv("PASSFORGE_ISA", "avx3", 1);
    pf_session_open(cx, &(pf_run_options){.threads = 1});
    unsetenv("PASSFORGE_ISA");
    ck_assert_ptr_nonnull(pf_host_error(cx));
    ck_assert_ptr_nonnull(strstr(pf_host_error(cx), "PASSFORGE_ISA is 'avx3'"));
}
END_TEST

int main(void)
{
    if (device() && strcmp(device(), "cuda") == 0 && !dlopen("libcuda.so.1", RTLD_LAZY))
        return SKIPPED;
    TCase *tests = tcase_create("random");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, open_host, close_host);
    tcase_add_loop_test(tests, random_graphs_agree_with_the_reference, 0, GRAPHS);
    TCase *choices = tcase_create("choices");
    tcase_set_timeout(choices, 60);
    tcase_add_checked_fixture(choices, open_host, close_host);
    tcase_add_loop_test(choices, every_convolution_reaches_a_tuned_kernel, 0, GRAPHS / 5);
    tcase_add_test(choices, an_unknown_instruction_set_is_an_error);
    Suite *suite = suite_create("tuned path");
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, choices);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
