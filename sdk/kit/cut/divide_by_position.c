/* Cuts by position: where the user says, or evenly. */
#include "kit/cut/division.h"

#include <ctype.h>
#include <pf_report.h>

pf_status parse_positions(pf_ctx *cx, const char *text, cut_list *cuts)
{
    const char *at = text;
    while (isdigit((unsigned char)*(at += strspn(at, "[], "))))
        PUSH(cx, *cuts, strtoll(at, (char **)&at, 10));
    return *at || !cuts->len ? pf_fail(cx, "'%s' is not a list of positions such as 10,50", text)
                             : pf_check(cx);
}

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void sort_distinct(cut_list *cuts)
{
    size_t kept = 0;
    if (cuts->len)
        qsort(cuts->at, cuts->len, sizeof *cuts->at, by_value);
    for (size_t i = 0; i < cuts->len; i++)
        if (!kept || cuts->at[i] != cuts->at[kept - 1])
            cuts->at[kept++] = cuts->at[i];
    cuts->len = kept;
}

static const char *why_uncuttable(const outline *parent)
{
    pf_value live_range = parent->units.len ? parent->units.at[0].bound_by : (pf_value){0};
    return live_range.id ? describe_obstacle(parent, live_range) : "fewer than two of its ops compute";
}

static pf_status fail_uncuttable(const outline *parent)
{
    return pf_fail(parent->cx, "it cannot be cut anywhere, since %s", why_uncuttable(parent));
}

/* A cut inside a unit goes to its nearer end, unless that leaves all units on one side. */
static int64_t moved_out_of_units(const outline *parent, int64_t cut)
{
    for (size_t u = 0; u < parent->units.len; u++) {
        const unit *one = &parent->units.at[u];
        int64_t before = (int64_t)one->first, after = (int64_t)one->last + 1;
        if (cut <= before || cut >= after)
            continue;
        bool back = u > 0 && (u + 1 == parent->units.len || cut - before < after - cut);
        pf_say(stderr, "the cut at %lld moves to %lld, since %s", (long long)cut,
               (long long)(back ? before : after), describe_obstacle(parent, one->bound_by));
        return back ? before : after;
    }
    return cut;
}

static cut_list given_cuts(const outline *parent, const char *positions)
{
    cut_list cuts = {0};
    parse_positions(parent->cx, positions, &cuts);
    for (size_t i = 0; i < cuts.len; i++)
        cuts.at[i] = cuts.at[i] > (int64_t)parent->length ? (int64_t)parent->length
                                                          : moved_out_of_units(parent, cuts.at[i]);
    return cuts;
}

/* The place before a unit: the number of ops before it, and of values that are live there. */
typedef struct {
    int64_t ops, live;
} boundary;

static boundary *boundaries_of(const outline *parent)
{
    pf_ctx *cx = parent->cx;
    boundary *boundaries = pf_alloc(cx, parent->units.len + 1, sizeof *boundaries);
    bool *counted = pf_alloc(cx, pf_id_limit(cx), sizeof *counted);
    for (size_t u = parent->units.len; boundaries && counted && u--;)
        for (size_t i = 0; i < parent->units.at[u].reads.len; i++) {
            pf_value read = parent->units.at[u].reads.at[i];
            if (counted[read.id] || !parent->producer[read.id])
                continue;
            counted[read.id] = true;
            boundaries[parent->producer[read.id] - parent->units.at + 1].live++;
            boundaries[u + 1].live--;
        }
    for (size_t u = 0; boundaries && u < parent->units.len; u++) {
        boundaries[u + 1].ops = boundaries[u].ops + (int64_t)parent->units.at[u].ops.len;
        boundaries[u + 1].live += boundaries[u].live;
    }
    return boundaries;
}

/* Among boundaries within `slack` of the ideal, prefers fewer live values. Otherwise prefers the nearer one.
 */
static bool is_better(boundary a, boundary b, int64_t ideal, int64_t slack)
{
    int64_t a_off = llabs(a.ops - ideal), b_off = llabs(b.ops - ideal);
    return a_off <= slack && b_off <= slack && a.live != b.live ? a.live < b.live : a_off < b_off;
}

/* Constants have positions too, so a model that is all one unit may still have a place to cut. */
static void cut_off_constants(const outline *parent, cut_list *cuts)
{
    bool possible = parent->units.len && parent->units.at[0].first > 0 && parent->inputs.len;
    for (size_t i = 0; i < parent->inputs.len; i++)
        possible &= !(parent->marks[pf_result(parent->cx, parent->inputs.at[i], 0).id] & SEQUENCES);
    if (!possible) {
        fail_uncuttable(parent);
        return;
    }
    pf_say(stderr, "the first part has only constants, since %s", why_uncuttable(parent));
    PUSH(parent->cx, *cuts, (int64_t)parent->units.at[0].first);
}

static cut_list even_cuts(const outline *parent, size_t wanted)
{
    cut_list cuts = {0};
    size_t units = parent->units.len, parts = wanted < units ? wanted : units;
    const boundary *boundaries = boundaries_of(parent);
    if (wanted > 1 && parts < 2)
        cut_off_constants(parent, &cuts);
    else if (wanted > 1 && parts < wanted)
        pf_say(stderr, "it can be cut into only %zu parts", parts);
    for (size_t i = 1, best = 0; boundaries && i < parts; i++) {
        int64_t total = boundaries[units].ops, ideal = total * (int64_t)i / (int64_t)parts,
                slack = total / (int64_t)parts / 8;
        for (size_t u = ++best + 1; u + parts - i <= units && boundaries[u - 1].ops <= ideal + slack; u++)
            best = is_better(boundaries[u], boundaries[best], ideal, slack) ? u : best;
        PUSH(parent->cx, cuts, (int64_t)parent->units.at[best - 1].last + 1);
    }
    return cuts;
}

cut_list choose_cuts(const outline *parent, const cut_request *asked)
{
    pf_ctx *cx = parent->cx;
    cut_list cuts =
        asked->parts ? even_cuts(parent, (size_t)asked->parts) : given_cuts(parent, asked->positions);
    if (asked->parts || asked->head_and_tail) {
        PUSH(cx, cuts, 0);
        PUSH(cx, cuts, (int64_t)parent->length);
    }
    sort_distinct(&cuts);
    if (!asked->parts && asked->head_and_tail && cuts.len == 2 && parent->units.len == 1 &&
        parent->units.at[0].bound_by.id)
        fail_uncuttable(parent);
    if (cuts.len < 2)
        pf_fail(cx, "no op lies between the cuts; it has %zu positions%s", parent->length,
                parent->length ? ", and --group-head-and-tail adds the first and the last" : "");
    return cuts;
}

division divide_at(const outline *parent, cut_list cuts)
{
    division divided = {cuts.len ? cuts.len - 1 : 0, pf_alloc(parent->cx, parent->units.len, sizeof(size_t)),
                        cuts};
    for (size_t u = 0, passed = 0; divided.group && u < parent->units.len; u++) {
        while (passed < cuts.len && cuts.at[passed] <= (int64_t)parent->units.at[u].first)
            passed++;
        divided.group[u] = passed ? passed - 1 : divided.count;
    }
    return divided;
}
