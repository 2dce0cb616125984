/* The tree of live buffers, which the library does not export. */
#include "exec/buffers.h"

#include <check.h>
#include <pf_host.h>

enum { CELLS = 4096, LONGEST = 12 };

/* `lengths` holds each buffer's length at its offset. */
static size_t first_fit_by_scanning(const size_t *lengths, size_t wanted)
{
    size_t free_from = 0;
    for (size_t at = 0; at < CELLS && at < free_from + wanted; at++)
        if (lengths[at])
            free_from = at + lengths[at];
    return free_from;
}

START_TEST(buffers_go_to_the_lowest_gap_that_fits)
{
    static size_t lengths[CELLS];
    pf_ctx *cx = pf_host_open(NULL, 0);
    buffer_set set = {0};
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t wanted = 1 + (size_t)rand_r(&seed) % LONGEST, offset = buffers_first_fit(&set, wanted);
        ck_assert_uint_eq(offset, first_fit_by_scanning(lengths, wanted));
        if (offset + wanted <= CELLS && buffers_add(cx, &set, offset, wanted, wanted))
            lengths[offset] = wanted;
        for (int tries = 0; tries < LONGEST; tries++) {
            size_t dropped = (size_t)rand_r(&seed) % CELLS;
            if (!buffers_find(&set, dropped) != !lengths[dropped])
                ck_abort_msg("the set is wrong about offset %zu", dropped);
            if (lengths[dropped])
                buffers_remove(&set, dropped);
            lengths[dropped] = 0;
        }
    }
    free(set.nodes.at);
    pf_host_close(cx);
}
END_TEST

static size_t height(const buffer_set *set, uint32_t id)
{
    if (!id)
        return 0;
    size_t left = height(set, set->nodes.at[id - 1].left), right = height(set, set->nodes.at[id - 1].right);
    return 1 + (left > right ? left : right);
}

/* Each call follows a few paths from the root, so the height bounds its cost. */
START_TEST(many_live_buffers_make_a_shallow_tree)
{
    enum { BITS = 17 };
    pf_ctx *cx = pf_host_open(NULL, 0);
    buffer_set set = {0};
    for (size_t i = 0; i < 1U << BITS; i++)
        buffers_add(cx, &set, buffers_first_fit(&set, 1), 1, 1);
    ck_assert_uint_eq(buffers_first_fit(&set, 1), 1U << BITS);
    ck_assert_uint_le(height(&set, set.root), (size_t)3 * BITS);
    free(set.nodes.at);
    pf_host_close(cx);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, buffers_go_to_the_lowest_gap_that_fits);
    tcase_add_test(tests, many_live_buffers_make_a_shallow_tree);
}
