/* Activations against the C library, and broadcasting arithmetic against index arithmetic. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "cpu/tuned/compare.h"
#include "cpu/tuned/elementwise.h"
#include "harness.h"

enum { ROUNDS = 200, ACTIVATIONS = PFK_EXP + 1 };

/* exp, sigmoid and tanh keep their relative accuracy even where the result is tiny. */
static double activation_bound(pfk_activation activation, double x, double y)
{
    bool relative = activation == PFK_EXP || activation == PFK_SIGMOID || activation == PFK_TANH;
    return 4 * FLT_EPSILON * (relative ? fabs(y) : fabs(x) + fabs(y)) + 0x1p-124;
}

START_TEST(activations_over_their_range)
{
    static const float scales[] = {1e-6f, 0.4f, 3, 12, 88.7f};
    enum { VALUES = 20003 };
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    pfk_epilogue epilogue = {.activation = (pfk_activation)(_i / 2), 0.2f, 0.5f};
    float *x = random_floats(VALUES), *y = unset_floats(VALUES);
    for (size_t i = 0; i < VALUES; i++)
        x[i] *= scales[i % COUNT(scales)];
    pfk_activate(&cpu, &epilogue, VALUES, x, y);
    for (size_t i = 0; i < VALUES; i++) {
        double expected = plain_epilogue(&epilogue, x[i]);
        expect_near(y, i, expected, activation_bound(epilogue.activation, x[i], expected));
    }
}
END_TEST

START_TEST(activations_at_extremes)
{
    static const float x[] = {NAN, INFINITY, -INFINITY, 1e30f, -1e30f, 89, -200, 0};
    begin_case(_i);
    pfk_cpu cpu = test_cpu(0);
    pfk_epilogue epilogue = {.activation = (pfk_activation)_i, 0.25f, 0.5f};
    float *y = unset_floats(COUNT(x));
    pfk_activate(&cpu, &epilogue, COUNT(x), x, y);
    for (size_t i = 0; i < COUNT(x); i++)
        expect_near(y, i, (float)plain_epilogue(&epilogue, x[i]), 0);
}
END_TEST

START_TEST(activations_in_place_at_every_length)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    pfk_epilogue epilogue = random_epilogue();
    size_t count = (size_t)_i;
    const float *x = random_floats(count);
    float *y = memcpy(unset_floats(count), x, count * sizeof(float));
    pfk_activate(&cpu, &epilogue, count, y, y);
    for (size_t i = 0; i < count; i++)
        expect_sum(y, i, &epilogue, x[i], 0);
}
END_TEST

static const pfk_broadcast fixed_shapes[] = {
    {0, {0}, {0}},
    {2, {0, 3}, {1, 3}},
    {1, {40001}, {40001}},
    {2, {7, 4099}, {7, 1}},
    {4, {2, 31, 33, 24}, {2, 1, 1, 24}},
    {PFK_MAX_RANK, {2, 1, 2, 1, 2, 1, 2, 1, 2, 1}, {1, 2, 1, 2, 1, 2, 1, 2, 1, 2}},
};

static pfk_broadcast random_shapes(void)
{
    pfk_broadcast shapes = {.rank = random_between(1, 4)};
    for (size_t i = 0; i < shapes.rank; i++) {
        size_t size = i + 1 == shapes.rank ? random_edge_size() : random_between(1, 4);
        shapes.a[i] = random_between(0, 2) ? size : 1;
        shapes.b[i] = random_between(0, 2) ? size : 1;
    }
    return shapes;
}

static double plain_binary(pfk_operator op, const pfk_broadcast *shapes, const float *a, const float *b,
                           size_t index)
{
    size_t a_stride = 1, b_stride = 1;
    for (size_t i = shapes->rank; i-- > 0;) {
        size_t size = shapes->a[i] == 1 ? shapes->b[i] : shapes->a[i];
        a += index % size % shapes->a[i] * a_stride;
        b += index % size % shapes->b[i] * b_stride;
        a_stride *= shapes->a[i];
        b_stride *= shapes->b[i];
        index /= size;
    }
    if (op == PFK_PRELU)
        return *a < 0 ? *a * *b : *a;
    return op == PFK_ADD ? *a + *b : op == PFK_SUBTRACT ? *a - *b : op == PFK_MULTIPLY ? *a * *b : *a / *b;
}

START_TEST(broadcasting)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    pfk_broadcast shapes = _i < 2 * (int)COUNT(fixed_shapes) ? fixed_shapes[_i / 2] : random_shapes();
    pfk_operator op = (pfk_operator)random_between(PFK_ADD, PFK_PRELU);
    pfk_epilogue epilogue = random_epilogue();
    size_t a_count = 1, b_count = 1, count = 1;
    for (size_t i = 0; i < shapes.rank; i++) {
        a_count *= shapes.a[i];
        b_count *= shapes.b[i];
        count *= shapes.a[i] == 1 ? shapes.b[i] : shapes.a[i];
    }
    const float *a = random_floats(a_count), *b = random_floats(b_count);
    float *y = unset_floats(count);
    bool in_place = a_count == count && random_flag();
    pfk_binary(&cpu, op, &shapes, &epilogue, in_place ? memcpy(y, a, count * sizeof(float)) : a, b, y);
    for (size_t i = 0; i < count; i++) {
        double expected = plain_binary(op, &shapes, a, b, i);
        expect_sum(y, i, &epilogue, expected, fabs(expected));
    }
}
END_TEST

START_TEST(comparisons)
{
    begin_case(_i);
    use_eighths();
    pfk_cpu cpu = test_cpu(_i);
    size_t rows = random_between(1, 4), columns = random_edge_size();
    pfk_broadcast shapes = {2, {rows, _i % 3 == 1 ? 1 : columns}, {1, _i % 3 == 2 ? 1 : columns}};
    float *a = random_floats(rows * columns), *b = random_floats(columns);
    a[random_between(0, rows * shapes.a[1] - 1)] = NAN;
    bool *y = unset_bytes(rows * columns);
    for (unsigned outcomes = 1; outcomes < 16; outcomes++) {
        pfk_compare(&cpu, outcomes, PFK_F32, &shapes, a, b, y);
        for (size_t i = 0; i < rows * columns; i++) {
            float p = a[i / columns * shapes.a[1] + i % columns % shapes.a[1]],
                  q = b[i % columns % shapes.b[1]];
            unsigned outcome = p < q ? PFK_LESS : p == q ? PFK_EQUAL : p > q ? PFK_GREATER : PFK_UNORDERED;
            if (y[i] != ((outcomes & outcome) != 0))
                ck_abort_msg("outcomes %u of %g and %g", outcomes, p, q);
        }
    }
}
END_TEST

void add_elementwise_tests(TCase *tests)
{
    tcase_add_loop_test(tests, comparisons, 0, 12);
    tcase_add_loop_test(tests, activations_over_their_range, 0, 2 * ACTIVATIONS);
    tcase_add_loop_test(tests, activations_at_extremes, 0, ACTIVATIONS);
    tcase_add_loop_test(tests, activations_in_place_at_every_length, 0, 35);
    tcase_add_loop_test(tests, broadcasting, 0, ROUNDS);
}
