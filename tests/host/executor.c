/* Sessions: changing sizes, memory, control flow and errors while running. */
#include "support/support.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef PF_SANITIZER /* one has an allocator of its own */
static atomic_size_t allocations;

/* The program's own definitions take the place of the C library's in the host and every plugin. */
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size),
    *__libc_realloc(void *old, size_t size);

PF_EXPORT void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

PF_EXPORT void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

PF_EXPORT void *realloc(void *old, size_t size)
{
    allocations++;
    return __libc_realloc(old, size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#endif

static pf_tensor run_one(pf_session session, pf_tensor input)
{
    pf_tensor output = {0};
    pf_session_run(host, session, &input, 1, &output, 1);
    return output;
}

static pf_tensor vector(float *at, int64_t length)
{
    return (pf_tensor){pf_tensor_type(PF_F32, 1, &length), at};
}

static pf_tensor image(int64_t batch, int64_t height, int64_t width)
{
    pf_tensor tensor = {pf_tensor_type(PF_F32, 4, (int64_t[]){batch, 3, height, width}), NULL};
    tensor.data = pf_alloc(host, pf_byte_count(&tensor.type), 1);
    for (size_t i = 0; i < (size_t)pf_element_count(&tensor.type); i++)
        pf_put_float(host, &tensor, i, (double)(i * 7 % 11) / 5 - 1);
    return tensor;
}

#ifndef PF_SANITIZER
START_TEST(a_warm_run_allocates_nothing)
{
    pf_load(host, EXAMPLE, NULL);
    pf_session session = pf_session_open(host, &(pf_run_options){.threads = 2, .reference = _i});
    pf_tensor large = image(2, 64, 96), small = image(1, 16, 8);
    ck_assert_uint_gt(allocations, 0);
    const void *first = run_one(session, large).data;
    run_one(session, small);
    size_t before = allocations;
    const void *again = run_one(session, large).data;
    run_one(session, large);
    run_one(session, small);
    size_t after = allocations;
    ASSERT_NO_ERROR();
    ck_assert_uint_eq(after, before);
    ck_assert_ptr_eq(again, first);
}
END_TEST
#endif

START_TEST(sizes_may_change_between_runs)
{
    static const int64_t SIZES[][3] = {{1, 8, 8}, {3, 32, 4}, {1, 8, 8}, {2, 4, 48}};
    pf_load(host, EXAMPLE, NULL);
    pf_session kept = pf_session_open(host, &(pf_run_options){0});
    for (size_t i = 0; i < PF_COUNT(SIZES); i++) {
        pf_session fresh = pf_session_open(host, &(pf_run_options){.reference = true});
        pf_tensor input = image(SIZES[i][0], SIZES[i][1], SIZES[i][2]);
        pf_tensor got = run_one(kept, input), want = run_one(fresh, input);
        ASSERT_NO_ERROR();
        ck_assert_str_eq(pf_type_text(host, got.type),
                         text_of("f32[%ld,1,%ld,%ld]", SIZES[i][0], SIZES[i][1], SIZES[i][2]));
        for (size_t j = 0; j < (size_t)pf_element_count(&want.type); j++)
            ck_assert_double_eq_tol(pf_get_float(host, &got, j), pf_get_float(host, &want, j), 1e-4);
        pf_session_close(host, fresh);
    }
}
END_TEST

static void note_address(pf_ctx *cx, void *span, const char *name, const pf_tensor *value)
{
    (void)cx, (void)name;
    uintptr_t *ends = span, address = (uintptr_t)value->data;
    ends[0] = address < ends[0] ? address : ends[0];
    ends[1] = address > ends[1] ? address : ends[1];
}

START_TEST(a_chain_lives_in_two_buffers)
{
    const char *body = "%v0 = input {name = \"x\"} : f32[1024]\n";
    for (int i = 0; i < 50; i++)
        body = text_of("%s%%v%d = sin(%%v%d)\n", body, i + 1, i);
    load_text(text_of("%soutput(%%v50) {name = \"y\"}", body));
    uintptr_t span[] = {UINTPTR_MAX, 0};
    static float zeros[1024];
    run_one(pf_session_open(host,
                            &(pf_run_options){.reference = true, .observe = note_address, .observer = span}),
            vector(zeros, 1024));
    ASSERT_NO_ERROR();
    ck_assert_uint_lt(span[1] - span[0], 2 * sizeof zeros);
}
END_TEST

START_TEST(thousands_of_values_may_be_live_at_once)
{
    enum { COUNT = 1 << 13 };
    FILE *text = fopen("m.pfir", "w");
    fputs("pfir 1\n%x = input {name = \"x\"} : f32[1]\n%axis = constant [0] : i32[]\n", text);
    for (int i = 0; i < COUNT; i++)
        fprintf(text, "%%v%d = leaky_relu(%%x) {negative_slope = %d}\n", i, i);
    fputs("%y = concat(", text);
    float expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        fprintf(text, "%%v%d, ", i);
        expected[i] = (float)-i;
    }
    fputs("%axis)\noutput(%y) {name = \"y\"}", text);
    fclose(text);
    pf_load(host, "m.pfir", NULL);
    assert_floats(run_one(pf_session_open(host, &(pf_run_options){0}), vector((float[]){-1}, 1)), expected,
                  COUNT);
}
END_TEST

/* stranger.twice may work in place. A view of its operand, and the caller's input, must not see that. */
START_TEST(shared_memory_is_not_overwritten)
{
    load_text("%x = input {name = \"x\"} : f32[2]\n%a = stranger.twice(%x) %view = assign(%a) %b = "
              "stranger.twice(%a)\n"
              "%c = stranger.twice(%b) %y = add(%c, %view) output(%y) {name = \"y\"}");
    float x[] = {1, -3};
    pf_tensor y = run_one(pf_session_open(host, &(pf_run_options){.reference = true}), vector(x, 2));
    ASSERT_FLOATS(y, 10, -30);
    ASSERT_FLOATS(vector(x, 2), 1, -3);
}
END_TEST

/* Fibonacci: the yield swaps its values, and the last one grows. */
START_TEST(a_loop_carries_swaps_and_grows)
{
    load_text("%limit = input {name = \"limit\"} : f32[1]\n%one = constant [1] : f32[1]\n%axis = constant "
              "[0] : i32[1]\n"
              "%go = less_than(%one, %limit)\n"
              "%p, %q, %all = while(%go, %one, %one, %one) block(%a, %b, %seen) {\n"
              "  %sum = add(%a, %b) %more = less_than(%sum, %limit) %longer = concat(%seen, %sum, %axis)\n"
              "  yield(%more, %b, %sum, %longer) }\n"
              "output(%all) {name = \"all\"}");
    pf_session session = pf_session_open(host, &(pf_run_options){.reference = _i});
    pf_tensor all = run_one(session, vector(&(float){10}, 1));
    ASSERT_FLOATS(all, 1, 2, 3, 5, 8, 13);
    all = run_one(session, vector(&(float){0}, 1));
    ck_assert_int_eq(pf_element_count(&all.type), 1);
}
END_TEST

START_TEST(a_size_may_depend_on_data)
{
    load_text("%x = input {name = \"x\"} : f32[3]\n%kept = unruly.positives(%x) %y = square(%kept) "
              "output(%y) {name = \"y\"}");
    pf_session session = pf_session_open(host, &(pf_run_options){0});
    pf_tensor y = run_one(session, vector((float[]){3, -1, 2}, 3));
    ASSERT_FLOATS(y, 9, 4);
    y = run_one(session, vector((float[]){-3, -1, 0}, 3));
    ck_assert_str_eq(pf_type_text(host, y.type), "f32[0]");
}
END_TEST

START_TEST(a_session_survives_a_failed_run)
{
    load_text("%x = input {name = \"x\"} : f32[?]\n%k = constant [1, 2] : f32[2]\n%y = add(%x, %k) "
              "output(%y) {name = \"y\"}");
    pf_session session = pf_session_open(host, &(pf_run_options){0});
    float x[] = {10, 20, 30};
    run_one(session, vector(x, 3));
    ASSERT_CONTAINS(pf_host_error(host),
                    "loaded.pfir: op add (y): f32[3] and f32[2] cannot be broadcast together");
    pf_host_reset(host);
    run_one(session, (pf_tensor){pf_tensor_type(PF_I32, 1, (int64_t[]){2}), x});
    ASSERT_CONTAINS(pf_host_error(host), "input x: is i32[2], and the graph takes f32[s0]");
    pf_host_reset(host);
    ASSERT_FLOATS(run_one(session, vector(x, 2)), 11, 22);
}
END_TEST

/* Exporters start a loop's variable with a stand-in of any type. */
START_TEST(a_stand_in_of_another_type_is_never_computed_with)
{
    load_text(
        "%x = input {name = \"x\"} : f32[1]\n%no = constant [0] : bool[1]\n%go = cast(%x) {dtype = bool}\n"
        "%v = while(%go, %no) block(%unset) { yield(%no, %x) } %y = square(%v) output(%y) {name = \"y\"}");
    pf_session session = pf_session_open(host, &(pf_run_options){0});
    ASSERT_FLOATS(run_one(session, vector(&(float){3}, 1)), 9);
    run_one(session, vector(&(float){0}, 1));
    ASSERT_CONTAINS(pf_host_error(host),
                    "op square (y): operand 0 is bool[1] on this path, and f32[1] on another");
}
END_TEST

START_TEST(indices_from_data_are_checked)
{
    load_text("%ids = constant [0, 2] : i64[2]\n%table = weight [1, 2] : f32[2,1]\n%y = embedding(%ids, "
              "%table) output(%y) {name = \"y\"}");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir"), 1, "op embedding (y): id 2 is outside a table of 2 rows");
}
END_TEST

void add_tests(TCase *tests)
{
#ifndef PF_SANITIZER
    tcase_add_loop_test(tests, a_warm_run_allocates_nothing, 0, 2);
#endif
    tcase_add_test(tests, sizes_may_change_between_runs);
    tcase_add_test(tests, thousands_of_values_may_be_live_at_once);
    tcase_add_test(tests, a_chain_lives_in_two_buffers);
    tcase_add_test(tests, shared_memory_is_not_overwritten);
    tcase_add_loop_test(tests, a_loop_carries_swaps_and_grows, 0, 2);
    tcase_add_test(tests, a_size_may_depend_on_data);
    tcase_add_test(tests, a_session_survives_a_failed_run);
    tcase_add_test(tests, a_stand_in_of_another_type_is_never_computed_with);
    tcase_add_test(tests, indices_from_data_are_checked);
}
