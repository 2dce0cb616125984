/* Chooses the trials: two batch sizes, both sides of branches, and then other inputs while a doubt is left.
 */
#include "compare/comparer.h"
#include "compare/kernels.h"
#include "pipeline/pipeline.h"
#include "request/inputs.h"

#include <math.h>

static const char *names_of(pf_ctx *cx, port_list ports)
{
    const char *names = "";
    for (size_t i = 0; i < ports.len; i++)
        names = pf_text(cx, "%s%s%s", names, i ? ", " : "", ports.at[i].name);
    return names;
}

static const char *interface_difference(pf_ctx *cx, contest between, const char *kind)
{
    pf_select(cx, between.actual);
    port_list theirs = ports_of(cx, kind);
    pf_select(cx, between.expected);
    port_list ours = ports_of(cx, kind);
    bool same = ours.len == theirs.len;
    for (size_t i = 0; same && i < ours.len; i++)
        same = strcmp(ours.at[i].name, theirs.at[i].name) == 0;
    return same ? NULL
                : pf_text(cx, "the %ss are (%s), expected (%s)", kind, names_of(cx, theirs),
                          names_of(cx, ours));
}

/* A copy that can be walked in order, with the sizes of any overriding inputs, and those that any `peer`
 * fixes. */
static pf_graph prepared(pf_ctx *cx, pf_graph original, const pf_tensor *overriding, pf_graph peer)
{
    pf_graph copy = copy_of(cx, original);
    if (copy.id && peer.id)
        adopt_input_sizes(cx, peer);
    if (copy.id && overriding)
        admit_inputs(cx, overriding);
    if (copy.id && !verify_graph(cx))
        ensure_sorted(cx);
    return copy;
}

/* Random ops draw by their results' names, so this also gives those of both graphs the same numbers. */
static pf_graph labelled(pf_ctx *cx, pf_graph original, const pairing *paired, bool second)
{
    pf_graph copy = copy_of(cx, original);
    for (uint32_t id = 1; copy.id && id < host(cx)->graph->tables[VALUES].len; id++)
        if (is_computed(host(cx)->graph, id))
            pf_set_name(cx, (pf_value){id}, NO_LABEL);
    for (size_t i = 0; i < paired->inner_count; i++)
        pf_set_name(cx, (pf_value){second ? paired->pairs.at[i].actual : paired->pairs.at[i].expected},
                    label_for(cx, i));
    return copy;
}

static void note_sizes(pf_ctx *cx, comparer *c, const pf_tensor *inputs, bool alone)
{
    pf_select(cx, c->between.expected);
    port_list ports = ports_of(cx, "input");
    const char *sizes = ports.len ? "" : "no inputs", **so_far = &c->result.inputs;
    for (size_t i = 0; i < ports.len; i++)
        sizes =
            pf_text(cx, "%s%s%s=%s", sizes, i ? " " : "", ports.at[i].name, pf_type_text(cx, inputs[i].type));
    if (alone || !c->usable)
        *so_far = sizes;
    else if (!strstr(*so_far, sizes))
        *so_far = pf_text(cx, "%s and %s", *so_far, sizes);
}

bool try_inputs(pf_ctx *cx, comparer *c, const pf_tensor *inputs)
{
    c->runs.first.inputs = c->runs.second.inputs = inputs;
    trial done = inputs ? run_trial(cx, &c->paired, &c->runs, c->asked->tolerance, c->findings) : (trial){0};
    c->refusal = c->refusal ? c->refusal : done.refusal;
    if (!inputs || done.refusal || pf_check(cx))
        return false;
    note_sizes(cx, c, inputs, done.difference);
    c->usable = inputs;
    c->result.worst = fmax(c->result.worst, done.worst);
    if (done.difference) {
        c->result.outcome = DIFFER;
        c->result.reason = done.difference;
        c->result.value = done.value;
        c->result.witness = inputs;
    }
    return true;
}

/* Whether the second recipe would give an input other sizes than it had. */
static bool can_resize(pf_ctx *cx, const comparer *c, const recipe *how)
{
    const pf_tensor *other = pf_select(cx, c->between.expected) ? NULL : make_inputs_by(cx, c->asked, how);
    for (size_t i = 0; other && i < c->runs.input_count; i++)
        if (!types_compatible(&other[i].type, &c->usable[i].type))
            return true;
    return false;
}

/* Given inputs can only be left uncropped. */
static bool fall_back(pf_ctx *cx, const comparer *c, recipe *how)
{
    if (c->made_up)
        return next_fallback(cx, how);
    bool cropped = how->oblong;
    how->oblong = false;
    return cropped && can_resize(cx, c, how);
}

/* Goes through the recipe's fallbacks until the first graph runs. */
static bool try_recipe(pf_ctx *cx, comparer *c, recipe how)
{
    pf_select(cx, c->between.expected);
    do {
        const pf_tensor *inputs = make_inputs_by(cx, c->asked, &how);
        if (try_inputs(cx, c, inputs))
            return true;
    } while (!pf_select(cx, c->between.expected) && fall_back(cx, c, &how));
    return false;
}

doubt doubt_left(pf_ctx *cx, const comparer *c)
{
    if (c->result.outcome == DIFFER || pf_check(cx))
        return (doubt){0};
    if (c->when_forced)
        return (doubt){c->when_forced, 0};
    return find_doubt(cx, &c->paired, c->findings, c->runs.second.entered);
}

static bool is_settled(pf_ctx *cx, comparer *c)
{
    force_blocks(cx, c);
    return !doubt_left(cx, c).reason;
}

static void try_second_batch(pf_ctx *cx, comparer *c, recipe how)
{
    const pf_tensor *small = agree_on_small_batch(cx, c, &how);
    if (small)
        note_sizes(cx, c, small, false);
    else
        try_recipe(cx, c, how);
}

/* A second batch size shows what only the first row gets right; the rest may wake what noise leaves idle. */
static void try_recipes(pf_ctx *cx, comparer *c)
{
    static const recipe RECIPES[] = {
        {.round = 0, .batch = 1, .spread = 1, .integers = SEVERAL, .hints = ONES},
        {.round = 1,
         .batch = 2,
         .spread = 1,
         .integers = SEVERAL,
         .hints = SIZES,
         .oblong = true,
         .rebatched = true},
        {.round = 2, .batch = 1, .mean = 0.5, .spread = 0.15, .integers = BITS, .hints = SIZES},
        {.round = 3, .batch = 1, .spread = 8, .integers = BITS, .hints = ONES},
        {.round = 4, .batch = 1, .mean = -1, .spread = 0.3, .integers = SEVERAL},
        {.round = 5, .batch = 1, .mean = 2, .spread = 1, .integers = ALL_ONE},
    };
    size_t next = 0;
    do
        try_recipe(cx, c, RECIPES[next++]);
    while (!c->usable && c->made_up && next < PF_COUNT(RECIPES) && !pf_check(cx));
    if (!c->usable)
        return;
    const pf_tensor *first = c->usable;
    if (next == 1 && c->result.outcome != DIFFER && can_resize(cx, c, &RECIPES[next]))
        try_second_batch(cx, c, RECIPES[next++]);
    if (bytes_of(first, c->runs.input_count) < bytes_of(c->usable, c->runs.input_count))
        c->usable = first; /* the cheaper, for the runs that branches need */
    steer_inputs(cx, c);
    while (c->made_up && next < PF_COUNT(RECIPES) && !is_settled(cx, c))
        try_recipe(cx, c, RECIPES[next++]);
}

static void reach_verdict(pf_ctx *cx, comparer *c)
{
    if (c->between.inputs)
        try_inputs(cx, c, c->between.inputs);
    else
        try_recipes(cx, c);
    if (!c->usable) {
        pf_fail(cx, "%s%s", c->refusal ? c->refusal : "no inputs could be made",
                c->made_up ? "\nno made-up inputs run the model; give some with --input" : "");
        return;
    }
    if (!is_settled(cx, c)) {
        c->result.outcome = INCONCLUSIVE;
        c->result.reason = doubt_left(cx, c).reason;
    }
    for (size_t i = 0; i < c->paired.inner_count; i++)
        c->result.inner_values +=
            c->findings[i].compared && (c->paired.pairs.at[i].kind == BY_NAME || !c->findings[i].strayed);
}

static void compare_prepared(pf_ctx *cx, comparer *c)
{
    graph *const *graphs = host(cx)->graphs.at;
    if (pair_graphs(cx, &c->paired, graphs[c->between.expected.id], graphs[c->between.actual.id]))
        return;
    c->findings = pf_alloc(cx, c->paired.pairs.len, sizeof *c->findings);
    c->result.outputs = c->paired.pairs.len - c->paired.inner_count;
    size_t input_count = ports_of(cx, "input").len;
    c->made_up = c->asked->inputs.len < input_count;
    c->runs = (lockstep){
        .first.options = {.threads = c->between.options.threads, .reference = c->between.options.reference},
        .second.options = c->between.options,
        .input_count = input_count,
        .label_count = c->paired.inner_count,
        .output_count = c->result.outputs,
        .may_not_end = c->made_up};
    c->runs.second.optimised = c->between.optimised;
    c->runs.first.entered = pf_alloc(cx, c->paired.expected->tables[BLOCKS].len, sizeof(bool));
    if (!c->between.optimised)
        c->runs.second.entered = pf_alloc(cx, c->paired.actual->tables[BLOCKS].len, sizeof(bool));
    c->runs.first.options.timeout = c->runs.second.options.timeout = c->asked->timeout;
    c->runs.first.options.max_memory = c->runs.second.options.max_memory =
        run_options_of(c->asked).max_memory;
    c->runs.first.graph = labelled(cx, c->between.expected, &c->paired, false);
    c->runs.second.graph = labelled(cx, c->between.actual, &c->paired, true);
    choose_kernels(cx, &c->runs);
    if (!pf_check(cx))
        reach_verdict(cx, c);
    close_lane(cx, &c->runs.first);
    close_lane(cx, &c->runs.second);
    pf_close(cx, c->runs.first.graph);
    pf_close(cx, c->runs.second.graph);
}

comparison compare_graphs(pf_ctx *cx, const request *asked, contest between)
{
    graph *current = host(cx)->graph;
    comparer c = {asked, between, .result = {AGREE, "", "no inputs"}};
    const char *difference = interface_difference(cx, between, "input");
    difference = difference ? difference : interface_difference(cx, between, "output");
    if (difference || pf_check(cx)) {
        c.result = (comparison){DIFFER, difference, "no inputs", .outputs = 0};
    } else {
        const pf_tensor *overriding =
            between.may_override && asked->inputs.len ? make_inputs(cx, asked, 1) : NULL;
        c.between.expected =
            prepared(cx, between.expected, overriding, between.may_override ? between.actual : (pf_graph){0});
        c.between.actual = prepared(cx, between.actual, overriding, (pf_graph){0});
        if (!pf_check(cx))
            compare_prepared(cx, &c);
        pairing_free(&c.paired);
        pf_close(cx, c.between.expected);
        pf_close(cx, c.between.actual);
    }
    host(cx)->graph = current;
    return c.result;
}
