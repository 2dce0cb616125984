/* Softmax and layer normalisation against their formulas. */
#include <math.h>

#include "cpu/tuned/normalize.h"
#include "harness.h"

static const struct {
    size_t rows, columns;
} sizes[] = {{0, 4},  {4, 0},  {3, 1},  {3, 3},    {2, 4},   {2, 7},    {2, 8}, {2, 15},
             {2, 16}, {2, 17}, {3, 49}, {9, 2005}, {301, 2}, {129, 20}, {5, 21}};

START_TEST(softmax)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    size_t rows = sizes[_i / 2].rows, columns = sizes[_i / 2].columns;
    float *x = random_floats(rows * columns), *y = unset_floats(rows * columns);
    /* Without the row's maximum taken off, exp would overflow or vanish. */
    for (size_t i = 0; i < rows * columns; i++)
        x[i] = i % columns == 2 ? -INFINITY : 8 * x[i] + (i / columns % 2 ? 300.0f : -300.0f);

    pfk_softmax(&cpu, rows, columns, 1, x, y);
    for (size_t start = 0; start < rows * columns; start += columns) {
        double sum = 0;
        for (size_t i = start; i < start + columns; i++)
            sum += exp(x[i]);
        for (size_t i = start; i < start + columns; i++)
            expect_near(y, i, exp(x[i]) / sum, 2e-6 * exp(x[i]) / sum);
    }
}
END_TEST

START_TEST(softmax_along_a_middle_axis)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    size_t outer = random_between(0, 3), count = random_between(0, 19),
           inner = random_edge_size() + (_i % 3 ? 0 : 250);
    float *x = random_floats(outer * count * inner), *y = unset_floats(outer * count * inner);
    for (size_t i = 0; i < outer * count * inner; i++)
        x[i] = 8 * x[i] + (i % inner % 2 ? 300.0f : -300.0f);

    pfk_softmax(&cpu, outer, count, inner, x, y);
    for (size_t i = 0; i < outer * count * inner; i++) {
        double sum = 0;
        for (size_t j = 0; j < count; j++)
            sum += exp(x[(i / inner / count * count + j) * inner + i % inner]);
        expect_near(y, i, exp(x[i]) / sum, 2e-6 * exp(x[i]) / sum);
    }
}
END_TEST

START_TEST(layer_norm)
{
    const float epsilon = 1e-2f;
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    size_t rows = sizes[_i / 2].rows, columns = sizes[_i / 2].columns;
    float *x = random_floats(rows * columns), *y = unset_floats(rows * columns);
    const float *scale = _i % 3 ? random_floats(columns) : NULL,
                *bias = _i % 4 ? random_floats(columns) : NULL;
    for (size_t i = 0; i < rows * columns; i++)
        x[i] += 10;

    pfk_layer_norm(&cpu, rows, columns, x, scale, bias, epsilon, y);
    for (size_t start = 0; start < rows * columns; start += columns) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < columns; i++)
            mean += x[start + i] / (double)columns;
        for (size_t i = 0; i < columns; i++)
            variance += pow(x[start + i] - mean, 2) / (double)columns;
        for (size_t i = 0; i < columns; i++) {
            double normal = (x[start + i] - mean) / sqrt(variance + epsilon);
            expect_near(y, start + i, normal * (scale ? scale[i] : 1) + (bias ? bias[i] : 0), 1e-5);
        }
    }
}
END_TEST

void add_normalize_tests(TCase *tests)
{
    tcase_add_loop_test(tests, softmax, 0, 2 * COUNT(sizes));
    tcase_add_loop_test(tests, softmax_along_a_middle_axis, 0, 30);
    tcase_add_loop_test(tests, layer_norm, 0, 2 * COUNT(sizes));
}
