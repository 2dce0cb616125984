/* Attention against its formula, with every operand either as it lies or transposed. */
#include <math.h>

#include "cpu/tuned/attention.h"
#include "harness.h"

enum { HEADS = 3, MOST_KEYS = 65 };

static pfk_view matrices(float *data, size_t rows, size_t columns)
{
    int64_t size = sizeof(float), down = (int64_t)rows, across = (int64_t)columns;
    bool turned = random_flag();
    return (pfk_view){(char *)data,
                      PFK_F32,
                      size,
                      3,
                      {HEADS, down, across},
                      {down * across * size, turned ? size : across * size, turned ? down * size : size}};
}

static pfk_view random_matrices(size_t rows, size_t columns)
{
    return matrices(random_floats(HEADS * rows * columns), rows, columns);
}

static float *at(const pfk_view *view, int64_t head, int64_t row, int64_t column)
{
    return (float *)(view->data + head * view->strides[0] + row * view->strides[1] +
                     column * view->strides[2]);
}

static void expect_row(const pfk_attention *a, int64_t head, int64_t query)
{
    double weights[MOST_KEYS], total = 0;
    for (int64_t key = 0; key < a->k.dims[1]; key++) {
        double score = 0;
        for (int64_t i = 0; i < a->k.dims[2]; i++)
            score += (double)*at(&a->q, head, query, i) * *at(&a->k, head, key, i);
        total += weights[key] = exp(a->scale * score + (a->mask.data ? *at(&a->mask, head, query, key) : 0));
    }
    for (int64_t i = 0; i < a->v.dims[2]; i++) {
        double expected = 0;
        for (int64_t key = 0; key < a->k.dims[1]; key++)
            expected += weights[key] / total * *at(&a->v, head, key, i);
        expect_near(at(&a->out, head, query, i), 0, expected, 1e-5);
    }
}

START_TEST(attention)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    size_t queries = _i % 3 ? random_edge_size() + (_i % 5 ? 0 : 70) : random_between(0, 4);
    size_t keys = _i % 19 ? random_edge_size() : 0, depth = random_edge_size(), width = random_edge_size();
    pfk_attention a = {random_matrices(queries, depth), random_matrices(keys, depth),
                       random_matrices(keys, width),
                       .out = matrices(unset_floats(HEADS * queries * width), queries, width), .scale = 0.7f};
    if (_i % 4) {
        a.mask = random_matrices(queries, keys);
        a.mask.strides[random_between(0, 3)] = 0;
        if (queries && keys > 1 && a.mask.strides[2])
            *at(&a.mask, 0, 0, 1) = -INFINITY;
    }
    pfk_attend(&cpu, &a, unset_bytes(pfk_attention_workspace_size(&cpu, keys, depth, width)));
    for (int64_t head = 0; head < HEADS; head++)
        for (int64_t query = 0; query < (int64_t)queries; query++)
            expect_row(&a, head, query);
}
END_TEST

void add_attention_tests(TCase *tests)
{
    tcase_add_loop_test(tests, attention, 0, 120);
}
