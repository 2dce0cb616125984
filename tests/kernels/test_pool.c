/* Sliding, adaptive and global pooling against the definition. */
#include <math.h>

#include "cpu/tuned/pool.h"
#include "harness.h"

enum { ROUNDS = 80 };

/* A window along one axis, with its part of the padding. */
typedef struct {
    long begin, end;
} interval;

static interval adaptive_window(size_t position, size_t input, size_t output)
{
    return (interval){(long)(position * input / output),
                      (long)(((position + 1) * input + output - 1) / output)};
}

static interval sliding_window(pfk_window window, size_t position, size_t pad, size_t padded_end)
{
    long begin = (long)(position * window.stride) - (long)pad, end = begin + (long)window.size;
    return (interval){begin, end < (long)padded_end ? end : (long)padded_end};
}

static double plain_pool(const pfk_pool *pool, const pfk_extent *e, const float *input, size_t index)
{
    size_t pixel = index / pool->channels, x = pixel % e->out_width, y = pixel / e->out_width % e->out_height;
    size_t image = pixel / e->out_width / e->out_height;
    interval down = pool->adaptive
                        ? adaptive_window(y, e->in_height, e->out_height)
                        : sliding_window(pool->vertical, y, e->pad_top, e->in_height + pool->pad_bottom);
    interval across = pool->adaptive
                          ? adaptive_window(x, e->in_width, e->out_width)
                          : sliding_window(pool->horizontal, x, e->pad_left, e->in_width + pool->pad_right);
    double sum = 0, largest = -INFINITY, count = 0;
    for (long i = down.begin; i < down.end; i++)
        for (long j = across.begin; j < across.end; j++) {
            bool inside = i >= 0 && i < (long)e->in_height && j >= 0 && j < (long)e->in_width;
            count += inside || pool->counts_padding;
            if (!inside)
                continue;
            double value = input[((image * e->in_height + i) * e->in_width + j) * pool->channels +
                                 index % pool->channels];
            sum += value;
            largest = fmax(largest, value);
        }
    return pool->maximum ? largest : sum / count;
}

static void check_pool(int round, pfk_pool pool, pfk_extent e)
{
    pfk_cpu cpu = test_cpu(round);
    pool.channels = random_edge_size();
    pool.maximum = random_flag();
    e.batch = round < 2 ? 0 : random_between(1, 2);
    size_t count = e.batch * e.out_height * e.out_width * pool.channels;
    const float *input = random_floats(e.batch * e.in_height * e.in_width * pool.channels);
    float *output = unset_floats(count);
    pfk_pool_run(&cpu, &pool, &e, input, output, unset_bytes(pfk_pool_workspace_size(&pool, &e)));
    for (size_t i = 0; i < count; i++)
        expect_near(output, i, plain_pool(&pool, &e, input, i), pool.maximum ? 0 : 3e-7);
}

/* The last window starts within the input, but may pass the end of the padding. */
static pfk_window random_axis(size_t *input, size_t *output, size_t *pad_before, size_t *pad_after)
{
    pfk_window window = {.size = random_between(1, 4), .dilation = 1};
    window.stride = random_between(1, 3);
    *input = random_between(1, 30);
    *pad_before = random_between(0, window.size - 1);
    *pad_after = random_between(0, window.size - 1);
    *output = (*input + *pad_before - 1) / window.stride + 1;
    return window;
}

START_TEST(sliding)
{
    begin_case(_i);
    pfk_pool pool = {.counts_padding = random_flag()};
    pfk_extent e = {0};
    pool.vertical = random_axis(&e.in_height, &e.out_height, &e.pad_top, &pool.pad_bottom);
    pool.horizontal = random_axis(&e.in_width, &e.out_width, &e.pad_left, &pool.pad_right);
    check_pool(_i, pool, e);
}
END_TEST

START_TEST(adaptive_and_global)
{
    begin_case(_i);
    size_t most = _i % 3 ? 1 : 7;
    pfk_extent e = {.in_height = random_between(1, 40)};
    e.in_width = random_between(1, 40);
    e.out_height = random_between(1, most);
    e.out_width = random_between(1, most);
    check_pool(_i, (pfk_pool){.adaptive = true}, e);
}
END_TEST

void add_pool_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sliding, 0, ROUNDS);
    tcase_add_loop_test(tests, adaptive_and_global, 0, ROUNDS);
}
