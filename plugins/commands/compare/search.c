/* The alternating variable method, from search-based testing. For each condition in turn, one thing about the
 * inputs is varied in growing steps until the two sides cross, and the crossing is then narrowed down. Each
 * probe runs the graph only as far as the condition. */
#include "search.h"

#include <math.h>
#include <pf_exec.h>

#define LEFT "left"
#define RIGHT "right"
/* How far past the boundary to aim, as a share of the sides' size: well clear of rounding. */
#define CLEARANCE 1e-3

enum { MOST_NARROWINGS = 24, SPARE_BYTES = 256 << 20 };

/* Inputs at some distance from the start, and how close they come to meeting the condition. */
typedef struct {
    double distance;
    double margin; /* left - right, for the elements that are furthest from meeting it; NaN if unknown */
    double aim;    /* the margin that would just meet it */
    bool met;
} sample;

typedef struct {
    input_search *search;
    input_set inputs;
    relation wanted;
    bool integers; /* the sides are integers */
    pf_session session;
    size_t output_count;
    double left_least, left_most;
    const variation *varied; /* by the probe that is running */
    sample seen;
} prober;

static void evaluate_condition(prober *p, double right_least, double right_most)
{
    double low = p->left_least - right_most, high = p->left_most - right_least;
    double gap = p->integers ? 1 : CLEARANCE * fmax(fmax(fabs(p->left_least), fabs(right_most)), CLEARANCE);
    if (p->wanted == EQUAL || p->wanted == UNEQUAL) {
        p->seen.margin = fabs(low) > fabs(high) ? low : high;
        p->seen.met = (p->seen.margin == 0) == (p->wanted == EQUAL);
        p->seen.aim = p->wanted == EQUAL ? 0 : p->seen.margin;
    } else {
        p->seen.margin = low;
        p->seen.met = low > 0 || (low == 0 && p->wanted == AT_LEAST);
        p->seen.aim = p->integers && p->wanted == AT_LEAST ? 0 : gap;
    }
}

static void observe_sides(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value)
{
    prober *p = observer;
    bool left = strcmp(name, LEFT) == 0, right = strcmp(name, RIGHT) == 0;
    double least = INFINITY, most = -INFINITY;
    for (int64_t i = 0; (left || right) && i < pf_element_count(&value->type); i++) {
        least = fmin(least, ((const double *)value->data)[i]);
        most = fmax(most, ((const double *)value->data)[i]);
    }
    if (left) {
        p->left_least = least;
        p->left_most = most;
    }
    if (right && isfinite(p->left_least - most))
        evaluate_condition(p, least, most);
    p->search->budget -= work_of(value);
    if (right || p->search->budget < 0)
        pf_fail(cx, "stopped");
}

static void run_probe(pf_ctx *cx, void *arg)
{
    prober *p = arg;
    const pf_tensor *inputs =
        p->varied ? vary_inputs(cx, p->inputs, *p->varied, p->seen.distance) : p->inputs.at;
    for (size_t i = 0; inputs && i < p->inputs.len; i++)
        p->search->budget -= work_of(&inputs[i]);
    if (inputs)
        pf_session_run(cx, p->session, inputs, p->inputs.len,
                       pf_alloc(cx, p->output_count, sizeof(pf_tensor)), p->output_count);
    pf_take_error(cx);
}

/* Evaluates the condition on varied inputs, or with NULL on the inputs as they are. */
static sample probe(pf_ctx *cx, prober *p, const variation *how, double distance)
{
    p->varied = how;
    p->seen = (sample){distance, NAN};
    if (p->search->budget >= 0)
        pf_with_scratch(cx, run_probe, p);
    return p->seen;
}

/* Whether the boundary lies between an unmet sample and another. */
static bool is_across(const prober *p, sample unmet, sample other)
{
    return other.met || (p->wanted == EQUAL && unmet.margin * other.margin < 0);
}

/* False position finds a linear margin's boundary at once, and bisection in between bounds the rest. */
static sample narrow(pf_ctx *cx, prober *p, const variation *how, sample unmet, sample across)
{
    for (int i = 0; i < MOST_NARROWINGS && !(across.met && fabs(across.margin) <= 1.5 * fabs(across.aim));
         i++) {
        double share = (across.aim - unmet.margin) / (across.margin - unmet.margin);
        double distance = unmet.distance + (i % 2 == 0 && share > 0 && share < 1 ? share : 0.5) *
                                               (across.distance - unmet.distance);
        sample middle = probe(cx, p, how, is_discrete(*how) ? round(distance) : distance);
        if (isnan(middle.margin))
            break;
        *(is_across(p, unmet, middle) ? &across : &unmet) = middle;
        if (is_discrete(*how) && fabs(across.distance - unmet.distance) <= 1)
            break;
    }
    return across;
}

static sample search_along(pf_ctx *cx, prober *p, const variation *how, sample start)
{
    static const double DISTANCES[] = {1, -1, 8, -8, 64, -64, 1024, -1024, 0x1p24, -0x1p24};
    for (size_t i = 0; i < PF_COUNT(DISTANCES); i++) {
        sample far = probe(cx, p, how, DISTANCES[i]);
        p->search->depends_on_elements |= how->kind != RESIZE && fabs(far.margin - start.margin) > 0;
        if (is_across(p, start, far) && (far = narrow(cx, p, how, start, far)).met)
            return far;
    }
    return start;
}

static void name_side(pf_ctx *cx, uint32_t value, const char *name)
{
    pf_value side = value ? (pf_value){value} : pf_constant_number(cx, PF_F32, 0);
    pf_attr wide = pf_dtype_attr("dtype", PF_F64);
    pf_set_name(cx, pf_build(cx, "cast", &side, 1, &wide, 1), name);
}

/* Opens a session on a copy of the graph in which the condition's sides are computed under known names. */
static void open_prober(pf_ctx *cx, prober *p, const runner *run, condition sought)
{
    pf_graph copy = copy_of(cx, run->graph);
    if (!copy.id)
        return;
    p->integers = !pf_is_float(pf_type_of(cx, (pf_value){sought.left}).dtype);
    pf_insert_before(cx, (pf_op){sought.user});
    name_side(cx, sought.left, LEFT);
    name_side(cx, sought.right, RIGHT);
    pf_run_options options = run->options;
    options.observe = observe_sides;
    options.observer = p;
    options.observe_nested = true;
    if (!options.max_memory)
        options.max_memory = SPARE_BYTES + (size_t)run->work;
    p->session = pf_exec_of(cx)->open(cx, &options, sizeof options, PF_PLAN_AS_STORED, NULL);
    p->output_count = run->structure->outputs.len;
    pf_take_error(cx); /* a side may be of a type that cannot be cast */
    pf_close(cx, copy);
}

/* Returns inputs that meet the condition, or else those that it was given. */
static const pf_tensor *meet_condition(pf_ctx *cx, prober *p)
{
    sample start = probe(cx, p, NULL, 0);
    variation_list ways = variations_of(cx, p->inputs);
    for (size_t i = 0; !start.met && !isnan(start.margin) && i < ways.len; i++) {
        sample found = search_along(cx, p, &ways.at[i], start);
        if (found.met)
            return vary_inputs(cx, p->inputs, ways.at[i], found.distance);
    }
    return p->inputs.at;
}

const pf_tensor *search_inputs(pf_ctx *cx, input_search *search, const runner *run,
                               const condition_list *conditions)
{
    input_set inputs = search->start;
    search->depends_on_elements = false;
    for (size_t i = 0; i < conditions->len && search->budget > 0 && !pf_check(cx); i++) {
        prober p = {search, inputs, conditions->at[i].wanted};
        open_prober(cx, &p, run, conditions->at[i]);
        if (p.session.id)
            inputs.at = meet_condition(cx, &p);
        pf_session_close(cx, p.session);
    }
    return inputs.at == search->start.at ? NULL : inputs.at;
}
