/* Permutation and concatenation against index arithmetic. */
#include "cpu/tuned/move.h"
#include "harness.h"

#include <string.h>

enum { ROUNDS = 150 };

typedef struct {
    size_t rank, shape[PFK_MAX_RANK], order[PFK_MAX_RANK];
} permutation;

static const permutation fixed_permutations[] = {
    {0, {0}, {0}},
    {2, {0, 3}, {1, 0}},
    {2, {150, 151}, {0, 1}},
    {4, {2, 3, 61, 67}, {0, 2, 3, 1}},
    {4, {2, 61, 67, 3}, {0, 3, 1, 2}},
    {4, {1, 130, 13, 15}, {0, 2, 3, 1}},
    {5, {1, 70, 3, 8, 15}, {2, 0, 3, 1, 4}},
};

static permutation random_permutation(void)
{
    permutation p = {.rank = random_between(1, 5)};
    for (size_t i = 0; i < p.rank; i++) {
        size_t other = random_between(0, i);
        p.shape[i] = random_between(1, p.rank > 3 ? 6 : 19);
        p.order[i] = p.order[other];
        p.order[other] = i;
    }
    return p;
}

static size_t source_index(const permutation *p, size_t index)
{
    size_t position[PFK_MAX_RANK] = {0}, source = 0;
    for (size_t i = p->rank; i-- > 0; index /= p->shape[p->order[i]])
        position[p->order[i]] = index % p->shape[p->order[i]];
    for (size_t i = 0; i < p->rank; i++)
        source = source * p->shape[i] + position[i];
    return source;
}

START_TEST(permute)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    permutation p =
        _i < 2 * (int)COUNT(fixed_permutations) ? fixed_permutations[_i / 2] : random_permutation();
    size_t count = 1;
    for (size_t i = 0; i < p.rank; i++)
        count *= p.shape[i];
    const float *x = random_floats(count);
    float *y = unset_floats(count);
    pfk_permute(&cpu, p.rank, p.shape, p.order, x, y);
    for (size_t i = 0; i < count; i++)
        expect_near(y, i, x[source_index(&p, i)], 0);
}
END_TEST

START_TEST(concat)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    pfk_concat_part parts[4];
    size_t rows = _i % 3 ? random_between(0, 3) : 500, count = random_between(0, COUNT(parts)), columns = 0;
    for (size_t i = 0; i < count; i++) {
        parts[i].columns = random_edge_size() - 1;
        parts[i].values = random_floats(rows * parts[i].columns);
        columns += parts[i].columns;
    }
    float *y = unset_floats(rows * columns);
    pfk_concat(&cpu, rows, parts, count, y);
    size_t index = 0;
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < parts[i].columns; j++)
                expect_near(y, index++, parts[i].values[row * parts[i].columns + j], 0);
}
END_TEST

/* The source is permuted, reversed along one axis, and read as items of 1, 4 or 8 bytes. */
START_TEST(strided_copy)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(_i);
    permutation p =
        _i < 2 * (int)COUNT(fixed_permutations) ? fixed_permutations[_i / 2] : random_permutation();
    size_t count = 1, item = (size_t[]){1, 4, 8}[_i % 3];
    int64_t dims[PFK_MAX_RANK] = {0}, order[PFK_MAX_RANK] = {0};
    for (size_t i = 0; i < p.rank; i++) {
        count *= dims[i] = (int64_t)p.shape[i];
        order[i] = (int64_t)p.order[i];
    }
    char *x = (char *)random_floats(2 * count), *y = unset_bytes(count * item);
    pfk_view from = pfk_view_permute(pfk_view_dense(x, PFK_NOT_NUMERIC, item, (int)p.rank, dims), order);
    pfk_view to = pfk_view_dense(y, PFK_NOT_NUMERIC, item, from.rank, from.dims);
    size_t length = p.rank && count ? from.dims[p.rank - 1] : 1;
    bool reverses = length > 1 && random_flag();
    if (reverses) {
        from.data += (length - 1) * from.strides[p.rank - 1];
        from.strides[p.rank - 1] *= -1;
    }
    pfk_copy(&cpu, &from, &to);
    for (size_t i = 0; i < count; i++) {
        size_t place = reverses ? i - i % length + (length - 1 - i % length) : i;
        if (memcmp(y + i * item, x + source_index(&p, place) * item, item) != 0)
            ck_abort_msg("item %zu is wrong", i);
    }
}
END_TEST

void add_move_tests(TCase *tests)
{
    tcase_add_loop_test(tests, strided_copy, 0, ROUNDS / 3);
    tcase_add_loop_test(tests, permute, 0, ROUNDS);
    tcase_add_loop_test(tests, concat, 0, ROUNDS / 3);
}
