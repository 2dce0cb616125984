/* Values are paired by name, and then by walking back, and on, from each pair for as long as the ops are
 * alike. */
#include "compare/pairing.h"

#include "base/map.h"

#include <math.h>

typedef struct {
    pf_ctx *cx;
    pairing *made;
    id_list pending; /* values of the second graph whose producers have yet to be matched */
} walk;

bool is_computed(const graph *g, uint32_t value)
{
    const op_node *op = op_at(g, value_at(g, value)->op);
    return op->alive && !op->constant && strcmp(op->name, "input") != 0;
}

static int loop_depth(const graph *g, uint32_t value)
{
    int depth = 0;
    for (uint32_t op = value_at(g, value)->op; (op = block_at(g, op_at(g, op)->parent)->parent) > ROOT_ID;)
        depth += op_at(g, op)->block_count == 1;
    return depth;
}

/* In loops of other depths, their rounds could not be lined up. */
static bool can_compare(const pairing *p, uint32_t expected, uint32_t actual)
{
    return is_computed(p->expected, expected) && is_computed(p->actual, actual) &&
           value_at(p->actual, actual)->type.kind == PF_TENSOR &&
           loop_depth(p->expected, expected) == loop_depth(p->actual, actual);
}

static void join(walk *w, uint32_t expected, uint32_t actual, pair_kind kind)
{
    pairing *p = w->made;
    p->counterparts[actual] = expected;
    p->taken[expected] = true;
    (void)PUSH(w->cx, w->pending, actual);
    if (can_compare(p, expected, actual) &&
        PUSH(w->cx, p->pairs, (pair){kind, value_at(p->expected, expected)->name, expected, actual}))
        p->pair_numbers[actual] = (uint32_t)p->pairs.len;
}

/* Maps each name to its value, or to the blank one if there are several. */
static void index_names(pf_ctx *cx, const graph *g, map *values)
{
    for (uint32_t id = 1; id < g->tables[VALUES].len; id++) {
        const char *name = value_at(g, id)->name;
        if (is_computed(g, id) && *name && strncmp(name, PF_INVENTED_NAME, strlen(PF_INVENTED_NAME)) != 0)
            map_put(cx, values, name, (void *)value_at(g, map_get(values, name) ? 0 : id));
    }
}

static uint32_t id_of(const graph *g, const value_node *value)
{
    id_range results = op_at(g, value ? value->op : 0)->results;
    for (uint32_t id = results.first; id < results.first + results.count; id++)
        if (value_at(g, id) == value)
            return id;
    return 0;
}

/* One name with two types shows that the graphs were named apart, and then no name says anything. */
static void pair_by_name(walk *w)
{
    const graph *a = w->made->expected, *b = w->made->actual;
    map in_a = {0}, in_b = {0};
    index_names(w->cx, a, &in_a);
    index_names(w->cx, b, &in_b);
    id_list found = {0};
    bool related = true;
    for (uint32_t id = 1; id < b->tables[VALUES].len; id++) {
        const value_node *value = value_at(b, id);
        bool unique = is_computed(b, id) && map_get(&in_b, value->name) == value;
        uint32_t namesake = unique ? id_of(a, map_get(&in_a, value->name)) : 0;
        if (namesake && PUSH(w->cx, found, namesake) && PUSH(w->cx, found, id))
            related &= types_compatible(&value_at(a, namesake)->type, &value->type);
    }
    for (size_t i = 0; related && i + 1 < found.len; i += 2)
        join(w, found.at[i], found.at[i + 1], BY_NAME);
    free(found.at);
    map_free(&in_a);
    map_free(&in_b);
}

static const pf_attr *attr_or(const op_node *op, const pf_attr *fallback)
{
    for (size_t i = 0; i < op->attr_count; i++)
        if (strcmp(op->attrs[i].name, fallback->name) == 0)
            return &op->attrs[i];
    return fallback;
}

static bool same_attr(const pf_attr *a, const pf_attr *b)
{
    size_t size = attr_items_size(a);
    return a->kind == b->kind && a->integer == b->integer && a->real == b->real && a->len == b->len &&
           (!size || memcmp(a->items, b->items, size) == 0);
}

static bool are_alike(const op_node *a, const op_node *b)
{
    bool alike = a->schema && a->schema == b->schema && a->operands.count == b->operands.count &&
                 a->results.count == b->results.count;
    for (size_t i = 0; alike && i < a->schema->attr_count; i++)
        alike = same_attr(attr_or(a, &a->schema->attrs[i]), attr_or(b, &a->schema->attrs[i]));
    return alike;
}

typedef enum { SAME, OTHER_NUMBERS, OTHER } likeness;

static const char *bytes_of(const constant_data *data)
{
    return data->owned ? data->owned : data->mapped;
}

static double unaligned_float(pf_ctx *cx, const char *bytes, pf_dtype dtype, size_t i)
{
    double aligned;
    memcpy(&aligned, bytes + i * pf_dtype_size(dtype), pf_dtype_size(dtype));
    return pf_get_float(cx, &(pf_tensor){.type.dtype = dtype, .data = &aligned}, 0);
}

static likeness compare_constants(pf_ctx *cx, const pf_type *type, const constant_data *a,
                                  const constant_data *b)
{
    const char *p = bytes_of(a), *q = bytes_of(b);
    if (p == q || (p && q && memcmp(p, q, a->size) == 0))
        return SAME;
    for (size_t i = 0; p && q && pf_is_float(type->dtype) && i < (size_t)pf_element_count(type); i++) {
        double number = unaligned_float(cx, p, type->dtype, i);
        if (fabs(number - unaligned_float(cx, q, type->dtype, i)) > fabs(number) / 100)
            return OTHER_NUMBERS;
    }
    return OTHER;
}

static likeness match_operand(walk *w, uint32_t expected, uint32_t actual)
{
    const pairing *p = w->made;
    const value_node *a = value_at(p->expected, expected), *b = value_at(p->actual, actual);
    const constant_data *in_a = op_at(p->expected, a->op)->constant,
                        *in_b = op_at(p->actual, b->op)->constant;
    if (in_a && in_b && types_identical(&a->type, &b->type))
        return compare_constants(w->cx, &a->type, in_a, in_b);
    if (is_computed(p->expected, expected) && is_computed(p->actual, actual) && !p->taken[expected] &&
        !p->counterparts[actual] && types_compatible(&a->type, &b->type))
        join(w, expected, actual, BY_PLACE);
    return p->counterparts[actual] == expected && !expected == !actual ? SAME : OTHER;
}

static void match_ops(walk *w, uint32_t expected, uint32_t actual);

static void match_blocks(walk *w, const op_node *a, const op_node *b)
{
    const pairing *p = w->made;
    for (uint32_t i = a->first_block, j = b->first_block; i && j;) {
        const block_node *in_a = block_at(p->expected, i), *in_b = block_at(p->actual, j);
        for (uint32_t k = 0; k < in_b->arguments.count && k < in_a->arguments.count; k++)
            p->counterparts[in_b->arguments.first + k] = in_a->arguments.first + k;
        match_ops(w, in_a->last_op, in_b->last_op);
        i = in_a->next;
        j = in_b->next;
    }
}

static void match_ops(walk *w, uint32_t expected, uint32_t actual)
{
    const pairing *p = w->made;
    const op_node *a = op_at(p->expected, expected), *b = op_at(p->actual, actual);
    op_match *match = &p->ops[actual];
    if (match->counterpart || strcmp(a->name, b->name) != 0)
        return;
    *match = (op_match){expected, are_alike(a, b), false, 0};
    if (!match->alike)
        return;
    likeness worst = SAME;
    for (uint32_t i = 0; i < b->operands.count; i++) {
        uint32_t operand = operand_id(p->expected, a, i);
        likeness found = match_operand(w, operand, operand_id(p->actual, b, i));
        match->other_weight = found == OTHER_NUMBERS ? operand : match->other_weight;
        worst = found > worst ? found : worst;
    }
    match->same = worst == SAME;
    match->other_weight = worst == OTHER_NUMBERS ? match->other_weight : 0;
    match_blocks(w, a, b);
}

static void walk_back(walk *w)
{
    const pairing *p = w->made;
    while (w->pending.len) {
        uint32_t value = w->pending.at[--w->pending.len];
        match_ops(w, value_at(p->expected, p->counterparts[value])->op, value_at(p->actual, value)->op);
    }
}

/* A like op of the first graph that is still free, and reads the same as this one's first paired operand. */
static uint32_t like_reader(const pairing *p, const op_node *op)
{
    enum { MOST_USES = 16 };
    uint32_t operand = 0;
    for (uint32_t i = 0; !operand && i < op->operands.count; i++)
        operand = p->counterparts[operand_id(p->actual, op, i)];
    uint32_t use = operand && op->results.count ? value_at(p->expected, operand)->first_use : 0, found = 0;
    for (int i = 0; use && i < MOST_USES; i++, use = use_at(p->expected, use)->next) {
        uint32_t reader = use_at(p->expected, use)->op;
        const op_node *candidate = op_at(p->expected, reader);
        if (are_alike(candidate, op) && !p->taken[candidate->results.first] && (!found || reader < found))
            found = reader;
    }
    return found;
}

static void walk_on(walk *w, uint32_t block)
{
    const pairing *p = w->made;
    EACH_OP(p->actual, id, block) {
        const op_node *op = op_at(p->actual, id);
        uint32_t reader = p->ops[id].counterpart ? 0 : like_reader(p, op);
        for (uint32_t i = 0; reader && i < op->results.count; i++)
            match_operand(w, op_at(p->expected, reader)->results.first + i, op->results.first + i);
        walk_back(w);
        for (uint32_t inner = op->first_block; inner; inner = block_at(p->actual, inner)->next)
            walk_on(w, inner);
    }
}

static uint32_t next_of_kind(const graph *g, uint32_t after, const char *kind)
{
    uint32_t id = after ? op_at(g, after)->next : block_at(g, BODY_ID)->first_op;
    while (id && strcmp(op_at(g, id)->name, kind) != 0)
        id = op_at(g, id)->next;
    return id;
}

#define EACH_PORT(p, i, j, kind)             \
    for (uint32_t i = 0, j = 0; /* NOLINT */ \
         ((i) = next_of_kind((p)->expected, i, kind)) && ((j) = next_of_kind((p)->actual, j, kind));)

pf_status pair_graphs(pf_ctx *cx, pairing *made, const graph *expected, const graph *actual)
{
    *made = (pairing){expected,
                      actual,
                      .ops = heap_alloc(cx, actual->tables[OPS].len, sizeof(op_match)),
                      .counterparts = heap_alloc(cx, actual->tables[VALUES].len, sizeof(uint32_t)),
                      .pair_numbers = heap_alloc(cx, actual->tables[VALUES].len, sizeof(uint32_t)),
                      .taken = heap_alloc(cx, expected->tables[VALUES].len, sizeof(bool))};
    if (!made->ops || !made->counterparts || !made->pair_numbers || !made->taken)
        return PF_FAILED;
    walk w = {cx, made, {0}};
    EACH_PORT(made, i, j, "input")
    made->counterparts[op_at(actual, j)->results.first] = op_at(expected, i)->results.first;
    pair_by_name(&w);
    EACH_PORT(made, i, j, "output")
    match_ops(&w, i, j);
    walk_back(&w);
    walk_on(&w, BODY_ID);
    free(w.pending.at);
    made->inner_count = made->pairs.len;
    EACH_PORT(made, i, j, "output")
    {
        const char *name = attr_or(op_at(expected, i), &(pf_attr){.name = "name"})->items;
        (void)PUSH(cx, made->pairs, (pair){AS_OUTPUT, name, i, j});
    }
    return pf_check(cx);
}

void pairing_free(pairing *made)
{
    free(made->pairs.at);
    free(made->ops);
    free(made->counterparts);
    free(made->pair_numbers);
    free(made->taken);
}

const char *describe_pair(pf_ctx *cx, const pairing *paired, size_t number)
{
    const pair *one = &paired->pairs.at[number];
    for (size_t i = paired->inner_count; one->kind != AS_OUTPUT && i < paired->pairs.len; i++)
        if (operand_id(paired->expected, op_at(paired->expected, paired->pairs.at[i].expected), 0) ==
            one->expected)
            one = &paired->pairs.at[i];
    return pf_text(cx, "%s %s", one->kind == AS_OUTPUT ? "output" : "inner value", one->name);
}
