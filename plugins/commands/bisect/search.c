/* The searches, and the reduction that follows them. A part that cannot be tested counts as passing. */
#include "bisect.h"

enum { PROBES = 8 };

static bool fails(search_state *in, selection chosen)
{
    return try_selection(in, chosen).outcome == FAILS;
}

static bool range_fails(search_state *in, pf_range range)
{
    return fails(in, units_from(in->parent.cx, range.first, range.first + range.count));
}

static selection first_of(selection order, size_t count)
{
    order.len = count;
    return order;
}

/* The first `passing` of the units pass, and the first `failing` fail. Finds a count at which that changes.
 */
static size_t fewest_failing(search_state *in, selection order, size_t passing, size_t failing)
{
    while (failing - passing > 1) {
        size_t middle = passing + (failing - passing) / 2;
        *(fails(in, first_of(order, middle)) ? &failing : &passing) = middle;
    }
    return failing;
}

/* Later ops can hide a fault, as a saturated sigmoid does, so a model that passes has a few of its prefixes
 * tried too. */
range_list search_from_start(search_state *in)
{
    pf_ctx *cx = in->parent.cx;
    selection all = units_from(cx, 0, in->parent.units.len);
    range_list found = {0};
    size_t passing = 0, failing = fails(in, all) ? all.len : 0;
    for (size_t i = 1; !failing && i < PROBES; i++) {
        size_t count = all.len * i / PROBES;
        *(count && fails(in, first_of(all, count)) ? &failing : &passing) = count;
    }
    if (failing)
        PUSH(cx, found, (pf_range){0, fewest_failing(in, all, passing, failing)});
    return found;
}

/* Adds the shortest pieces of a range that fail, halving their size each time. Says whether any did. */
static bool search_pieces(search_state *in, pf_range range, size_t size, range_list *found)
{
    size_t before = found->len, end = range.first + range.count;
    while (size >= range.count && size > 1)
        size = (size + 1) / 2;
    for (size_t first = range.first; range.count > 1 && first < end; first += size) {
        pf_range piece = {first, end - first < size ? end - first : size};
        if (range_fails(in, piece) && !search_pieces(in, piece, size, found))
            PUSH(in->parent.cx, *found, piece);
    }
    return found->len > before;
}

range_list search_uniformly(search_state *in)
{
    range_list found = {0};
    pf_range all = {0, in->parent.units.len};
    if (!search_pieces(in, all, (size_t)in->tester.asked->piece_size, &found) && range_fails(in, all))
        PUSH(in->parent.cx, found, all);
    return found;
}

/* Orders a range's units: the last one, then those that it depends on, nearest first, and then the others. */
static selection nearest_first(const outline *parent, pf_range range)
{
    selection order = {0};
    bool *taken = pf_alloc(parent->cx, parent->units.len, sizeof *taken);
    for (size_t u = range.first + range.count, next = 0; taken && u-- > range.first;) {
        if (!taken[u])
            PUSH(parent->cx, order, u);
        for (taken[u] = true; next < order.len; next++) {
            value_list reads = parent->units.at[order.at[next]].reads;
            for (size_t i = 0; i < reads.len; i++) {
                const unit *producer = parent->producer[reads.at[i].id];
                size_t index = producer ? (size_t)(producer - parent->units.at) : 0;
                if (producer && index >= range.first && !taken[index]) {
                    taken[index] = true;
                    PUSH(parent->cx, order, index);
                }
            }
        }
    }
    return order;
}

static selection without(pf_ctx *cx, selection all_units, size_t first, size_t count)
{
    selection rest = {0};
    for (size_t i = 0; all_units.at && i < all_units.len; i++)
        if (i < first || i >= first + count)
            PUSH(cx, rest, all_units.at[i]);
    return rest;
}

/* Delta debugging: removes ever smaller groups of units, until no single unit can be removed. */
static selection remove_units(search_state *in, selection failing)
{
    size_t last_run = in->runs + (size_t)in->tester.asked->max_runs;
    for (size_t size = (failing.len + 1) / 2, before; size;
         size = size == 1 && failing.len < before ? 1 : size / 2) {
        before = failing.len;
        for (size_t first = 0; first < failing.len && in->runs < last_run;) {
            selection rest = without(in->parent.cx, failing, first, size);
            if (rest.len && fails(in, rest))
                failing = rest;
            else
                first += size;
        }
    }
    return failing;
}

selection reduce(search_state *in, pf_range failing)
{
    selection all = units_from(in->parent.cx, failing.first, failing.first + failing.count);
    if (failing.count > 1 && fails(in, first_of(all, failing.count - 1)))
        failing.count = fewest_failing(in, all, 0, failing.count - 1);
    selection order = nearest_first(&in->parent, failing);
    size_t count = 1;
    while (count < order.len && !fails(in, first_of(order, count)))
        count *= 2;
    return remove_units(
        in, first_of(order, fewest_failing(in, order, count / 2, count < order.len ? count : order.len)));
}
