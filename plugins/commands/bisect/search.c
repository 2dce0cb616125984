/* The searches, and the shrinking that follows them. What cannot be tested counts as passing. */
#include "bisect.h"

enum { PROBES = 8 };

static bool fails(inquiry *in, selection chosen)
{
    return try_selection(in, chosen).outcome == FAILS;
}

static bool stretch_fails(inquiry *in, pf_range stretch)
{
    return fails(in, units_from(in->parent.cx, stretch.first, stretch.first + stretch.count));
}

static selection first_of(selection order, size_t count)
{
    order.len = count;
    return order;
}

/* The first `passing` of the units pass, and the first `failing` fail. Finds a count at which that changes.
 */
static size_t fewest_failing(inquiry *in, selection order, size_t passing, size_t failing)
{
    while (failing - passing > 1) {
        size_t middle = passing + (failing - passing) / 2;
        *(fails(in, first_of(order, middle)) ? &failing : &passing) = middle;
    }
    return failing;
}

/* Later ops can hide a fault, as a saturated sigmoid does, so a model that passes is tried at a few lengths
 * more. */
stretch_list search_from_start(inquiry *in)
{
    pf_ctx *cx = in->parent.cx;
    selection all = units_from(cx, 0, in->parent.units.len);
    stretch_list found = {0};
    size_t passing = 0, failing = fails(in, all) ? all.len : 0;
    for (size_t i = 1; !failing && i < PROBES; i++) {
        size_t count = all.len * i / PROBES;
        *(count && fails(in, first_of(all, count)) ? &failing : &passing) = count;
    }
    if (failing)
        PUSH(cx, found, (pf_range){0, fewest_failing(in, all, passing, failing)});
    return found;
}

/* Adds the shortest pieces of a stretch that fail, halving their size each time. Says whether any did. */
static bool search_pieces(inquiry *in, pf_range stretch, size_t size, stretch_list *found)
{
    size_t before = found->len, end = stretch.first + stretch.count;
    while (size >= stretch.count && size > 1)
        size = (size + 1) / 2;
    for (size_t first = stretch.first; stretch.count > 1 && first < end; first += size) {
        pf_range piece = {first, end - first < size ? end - first : size};
        if (stretch_fails(in, piece) && !search_pieces(in, piece, size, found))
            PUSH(in->parent.cx, *found, piece);
    }
    return found->len > before;
}

stretch_list search_uniformly(inquiry *in)
{
    stretch_list found = {0};
    pf_range all = {0, in->parent.units.len};
    if (!search_pieces(in, all, (size_t)in->by.asked->piece_size, &found) && stretch_fails(in, all))
        PUSH(in->parent.cx, found, all);
    return found;
}

/* The last unit, then those that it depends on, the nearest first, and then the others. */
static selection nearest_first(const outline *parent, pf_range stretch)
{
    selection order = {0};
    bool *taken = pf_alloc(parent->cx, parent->units.len, sizeof *taken);
    for (size_t u = stretch.first + stretch.count, next = 0; taken && u-- > stretch.first;) {
        if (!taken[u])
            PUSH(parent->cx, order, u);
        for (taken[u] = true; next < order.len; next++) {
            value_list reads = parent->units.at[order.at[next]].reads;
            for (size_t i = 0; i < reads.len; i++) {
                const unit *maker = parent->maker[reads.at[i].id];
                size_t index = maker ? (size_t)(maker - parent->units.at) : 0;
                if (maker && index >= stretch.first && !taken[index]) {
                    taken[index] = true;
                    PUSH(parent->cx, order, index);
                }
            }
        }
    }
    return order;
}

static selection without(pf_ctx *cx, selection whole, size_t first, size_t count)
{
    selection rest = {0};
    for (size_t i = 0; whole.at && i < whole.len; i++)
        if (i < first || i >= first + count)
            PUSH(cx, rest, whole.at[i]);
    return rest;
}

/* Leaves out ever smaller runs of units, until no single one can go. */
static selection thin_out(inquiry *in, selection failing)
{
    size_t last_run = in->runs + (size_t)in->by.asked->max_runs;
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

selection shrink(inquiry *in, pf_range failing)
{
    selection all = units_from(in->parent.cx, failing.first, failing.first + failing.count);
    if (failing.count > 1 && fails(in, first_of(all, failing.count - 1)))
        failing.count = fewest_failing(in, all, 0, failing.count - 1);
    selection order = nearest_first(&in->parent, failing);
    size_t count = 1;
    while (count < order.len && !fails(in, first_of(order, count)))
        count *= 2;
    return thin_out(
        in, first_of(order, fewest_failing(in, order, count / 2, count < order.len ? count : order.len)));
}
