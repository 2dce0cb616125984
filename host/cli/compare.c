/* Noise can leave a wrecked model's outputs at zero, so inner values are compared too; and some models
 * magnify rounding, so a bound grows with how far a tiny nudge of the inputs moves the value. */
#include "cli/compare.h"

#include "base/map.h"
#include "cli/inputs.h"
#include "cli/tolerance.h"
#include "ir/graph.h"

#include <math.h>

#define NUDGE 1e-6

/* One compared value. The inner ones come first, in the order in which they are computed. */
typedef struct {
    const char *name;
    pf_tensor expected;
    pf_type actual_type;
    double magnitude, bound, error;
} probe;

typedef enum { RECORDING, COMPARING, NUDGING } phase;

typedef struct {
    LIST(probe) probes;
    map inner_by_name;
    size_t inner_count, input_count;
    size_t computed_count; /* values that the second graph computes, compared or not */
    pf_tensor *outputs;
    pf_session expected, actual;
    phase now;
} comparer;

static void examine(pf_ctx *cx, phase now, probe *one, const pf_tensor *value)
{
    if (now == RECORDING) {
        free(one->expected.data);
        one->expected = (pf_tensor){value->type, heap_alloc(cx, pf_byte_count(&value->type), 1)};
        if (one->expected.data)
            memcpy(one->expected.data, value->data, pf_byte_count(&value->type));
        one->magnitude = magnitude_of(cx, value);
        one->bound = rounding_bound(value->type.dtype, one->magnitude);
        one->error = NAN; /* until the other graph computes it */
    } else if (one->expected.data && now == COMPARING) {
        one->actual_type = value->type;
        one->error = distance_between(cx, &one->expected, value);
    } else if (one->expected.data) {
        double movement = distance_between(cx, &one->expected, value);
        one->bound = fmax(one->bound, isfinite(movement) ? 10 * movement : 0);
    }
}

static void observe(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value)
{
    comparer *c = observer;
    probe *one = map_get(&c->inner_by_name, name);
    if (one)
        examine(cx, c->now, one, value);
}

static void run_phase(pf_ctx *cx, comparer *c, phase now, const pf_tensor *inputs)
{
    size_t output_count = c->probes.len - c->inner_count;
    c->now = now;
    pf_session_run(cx, now == COMPARING ? c->actual : c->expected, inputs, c->input_count, c->outputs,
                   output_count);
    for (size_t i = 0; i < output_count && !pf_check(cx); i++)
        examine(cx, now, &c->probes.at[c->inner_count + i], &c->outputs[i]);
}

static const pf_tensor *nudged(pf_ctx *cx, const pf_tensor *inputs, size_t count)
{
    pf_tensor *moved = arena_copy(cx, &host(cx)->scratch, inputs, count * sizeof *inputs);
    noise source = {0};
    for (size_t i = 0; moved && i < count; i++) {
        if (!pf_is_float(inputs[i].type.dtype))
            continue;
        moved[i].data = pf_alloc(cx, pf_byte_count(&inputs[i].type), 1);
        for (size_t j = 0; j < (size_t)pf_element_count(&inputs[i].type) && !pf_check(cx); j++)
            pf_put_float(cx, &moved[i], j,
                         pf_get_float(cx, &inputs[i], j) * (1 + NUDGE * noise_normal(&source)));
    }
    return moved;
}

static const probe *first_failure(const comparer *c)
{
    for (size_t i = 0; i < c->probes.len; i++)
        if (c->probes.at[i].error > c->probes.at[i].bound)
            return &c->probes.at[i];
    return NULL;
}

static const char *describe_failure(pf_ctx *cx, const comparer *c, const probe *failed)
{
    const char *what = failed < c->probes.at + c->inner_count ? "inner value" : "output";
    if (!types_compatible(&failed->expected.type, &failed->actual_type))
        return pf_text(cx, "%s %s is %s, expected %s", what, failed->name,
                       pf_type_text(cx, failed->actual_type), pf_type_text(cx, failed->expected.type));
    return pf_text(cx, "%s %s is off by %.3g, allowed %.3g", what, failed->name, failed->error,
                   failed->bound);
}

/* Whether the comparison would have noticed the value's being wiped out. */
static bool is_telling(const probe *one)
{
    return !isnan(one->error) && one->magnitude > one->bound;
}

static comparison judge(pf_ctx *cx, const comparer *c)
{
    comparison result = {AGREE, "", "", .outputs = c->probes.len - c->inner_count};
    const probe *failed = first_failure(c), *blank = NULL;
    size_t telling = 0;
    for (size_t i = 0; i < c->probes.len; i++) {
        const probe *one = &c->probes.at[i];
        result.inner_values += i < c->inner_count && !isnan(one->error);
        telling += i < c->inner_count && is_telling(one);
        blank = i >= c->inner_count && !is_telling(one) ? one : blank;
        result.worst = one->error > 0 ? fmax(result.worst, one->error / one->bound) : result.worst;
    }
    if (failed) {
        result.outcome = DIFFER;
        result.reason = describe_failure(cx, c, failed);
    } else if (!result.outputs || (blank && (!telling || 2 * telling < c->computed_count))) {
        result.outcome = INCONCLUSIVE;
        result.reason = !blank ? "the model has no outputs"
                               : pf_text(cx,
                                         "output %s is lost in its tolerance on these inputs, and too few "
                                         "inner values make up for that; give real ones with --input",
                                         blank->name);
    }
    return result;
}

static comparison compare_with_recording(pf_ctx *cx, comparer *c, const pf_tensor *inputs)
{
    run_phase(cx, c, COMPARING, inputs);
    if (first_failure(c))
        run_phase(cx, c, NUDGING, nudged(cx, inputs, c->input_count));
    return judge(cx, c);
}

static bool is_computed(pf_ctx *cx, pf_op op)
{
    return !pf_op_is(cx, op, "input") && !pf_op_is(cx, op, "constant");
}

/* Maps the name of each computed value in the outermost block to its type; a repeated name, to `repeated`. */
static size_t index_values(pf_ctx *cx, map *types, pf_type *repeated)
{
    size_t count = 0;
    PF_EACH_OP(cx, op, pf_body(cx))
        for (size_t i = 0; is_computed(cx, op) && i < pf_result_count(cx, op); i++) {
            const value_node *value = find_value(cx, pf_result(cx, op, i));
            count += value->use_count > 0;
            if (*value->name && strncmp(value->name, PF_INVENTED_NAME, strlen(PF_INVENTED_NAME)) != 0)
                map_put(cx, types, value->name,
                        map_get(types, value->name) ? repeated : (void *)&value->type);
        }
    return count;
}

/* One name with two types shows that the graphs were named apart, and then no name says anything. */
static void add_inner_probes(pf_ctx *cx, comparer *c, pf_graph expected, pf_graph actual)
{
    map in_expected = {0}, in_actual = {0};
    pf_type repeated;
    bool related = true;
    pf_select(cx, actual);
    c->computed_count = index_values(cx, &in_actual, &repeated);
    pf_select(cx, expected);
    index_values(cx, &in_expected, &repeated);
    PF_EACH_OP(cx, op, pf_body(cx))
        for (size_t i = 0; is_computed(cx, op) && i < pf_result_count(cx, op); i++) {
            const char *name = pf_name(cx, pf_result(cx, op, i));
            const pf_type *a = map_get(&in_expected, name), *b = map_get(&in_actual, name);
            if (a && b && a != &repeated && b != &repeated && PUSH(cx, c->probes, (probe){.name = name}))
                related &= types_compatible(a, b);
        }
    c->inner_count = c->probes.len = related ? c->probes.len : 0;
    map_free(&in_expected);
    map_free(&in_actual);
}

static const char *names_of(pf_ctx *cx, pf_graph of, const char *kind)
{
    pf_select(cx, of);
    port_list ports = ports_of(cx, kind);
    const char *names = "";
    for (size_t i = 0; i < ports.len; i++)
        names = pf_text(cx, "%s%s%s", names, i ? ", " : "", ports.at[i].name);
    return names;
}

static const char *interface_difference(pf_ctx *cx, pf_graph expected, pf_graph actual, const char *kind)
{
    const char *theirs = names_of(cx, actual, kind), *ours = names_of(cx, expected, kind);
    return strcmp(ours, theirs) == 0 ? NULL
                                     : pf_text(cx, "the %ss are (%s), expected (%s)", kind, theirs, ours);
}

static pf_session open_observed(pf_ctx *cx, comparer *c, pf_graph observed, pf_run_options options,
                                const pf_tensor *overriding)
{
    options.observe = observe;
    options.observer = c;
    if (!pf_select(cx, observed) && overriding)
        admit_inputs(cx, overriding);
    return pf_session_open(cx, &options);
}

static const char *sizes_of(pf_ctx *cx, port_list ports, const pf_tensor *inputs)
{
    const char *text = ports.len ? "" : "no inputs";
    for (size_t i = 0; inputs && i < ports.len; i++)
        text =
            pf_text(cx, "%s%s%s=%s", text, i ? " " : "", ports.at[i].name, pf_type_text(cx, inputs[i].type));
    return text;
}

/* Adds a trial to those so far. The first graph may refuse the inputs, which is no difference. */
static comparison try_also(pf_ctx *cx, comparer *c, const pf_tensor *inputs, comparison so_far)
{
    if (pf_check(cx))
        return so_far;
    run_phase(cx, c, RECORDING, inputs);
    if (pf_check(cx)) {
        clear_error(cx);
        return so_far;
    }
    comparison next = compare_with_recording(cx, c, inputs);
    const char *sizes = sizes_of(cx, ports_of(cx, "input"), inputs);
    next.inputs =
        strstr(so_far.inputs, sizes) ? so_far.inputs : pf_text(cx, "%s and %s", so_far.inputs, sizes);
    next.worst = fmax(so_far.worst, next.worst);
    if (next.outcome == INCONCLUSIVE) {
        next.outcome = so_far.outcome;
        next.reason = so_far.reason;
    }
    return next;
}

/* A second batch size shows what only the first row gets right, and other noise may wake a blank output. */
static comparison try_other_noise(pf_ctx *cx, comparer *c, const request *asked, comparison result)
{
    enum { MORE_SEEDS = 4 };
    const pf_tensor *larger = make_inputs(cx, asked, 2);
    if (larger && strcmp(sizes_of(cx, ports_of(cx, "input"), larger), result.inputs) != 0)
        result = try_also(cx, c, larger, result);
    for (request reseeded = *asked;
         result.outcome == INCONCLUSIVE && ++reseeded.seed <= asked->seed + MORE_SEEDS;)
        result = try_also(cx, c, make_inputs(cx, &reseeded, 1), result);
    return result;
}

comparison compare_graphs(pf_ctx *cx, const request *asked, pf_graph expected, pf_graph actual,
                          pf_run_options options, bool may_override)
{
    const char *difference = interface_difference(cx, expected, actual, "input");
    difference = difference ? difference : interface_difference(cx, expected, actual, "output");
    if (difference || pf_check(cx))
        return (comparison){DIFFER, difference, "no inputs", .outputs = 0};

    port_list input_ports = ports_of(cx, "input"), output_ports = ports_of(cx, "output");
    comparer c = {.input_count = input_ports.len,
                  .outputs = pf_alloc(cx, output_ports.len, sizeof *c.outputs)};
    add_inner_probes(cx, &c, expected, actual);
    for (size_t i = 0; i < output_ports.len; i++)
        (void)PUSH(cx, c.probes, (probe){.name = output_ports.at[i].name});
    for (size_t i = 0; i < c.inner_count; i++)
        map_put(cx, &c.inner_by_name, c.probes.at[i].name, &c.probes.at[i]);

    const pf_tensor *inputs = make_inputs(cx, asked, 1), *overriding = may_override ? inputs : NULL;
    c.actual = open_observed(cx, &c, actual, options, overriding);
    c.expected = open_observed(cx, &c, expected,
                               (pf_run_options){.threads = options.threads, .reference = true}, overriding);
    run_phase(cx, &c, RECORDING, inputs);
    comparison result = compare_with_recording(cx, &c, inputs);
    result.inputs = sizes_of(cx, input_ports, inputs);
    if (result.outcome != DIFFER && !asked->inputs.len && !pf_check(cx))
        result = try_other_noise(cx, &c, asked, result);

    pf_session_close(cx, c.expected);
    pf_session_close(cx, c.actual);
    for (size_t i = 0; i < c.probes.len; i++)
        free(c.probes.at[i].expected.data);
    free(c.probes.at);
    map_free(&c.inner_by_name);
    return result;
}
