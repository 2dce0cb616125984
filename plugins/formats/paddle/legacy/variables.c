/* Assigns a variable to each value. A value gets its original name whenever that variable's current contents
 * are dead, so a variable is overwritten only where the file overwrote it and that is still safe. */
#include "kit/paddle/dtypes.h"
#include "kit/paddle/literals.h"
#include "writer.h"

static variable *lookup(writer *w, const char *name)
{
    variable *found = table_get(&w->variables, name);
    if (!found && (found = pf_alloc(w->cx, 1, sizeof *found))) {
        found->name = name;
        found->filled_at = NEVER_FILLED;
        table_put(w->cx, &w->variables, name, found);
    }
    return found;
}

static variable *start_using(writer *w, variable *var, int kind, pf_type type)
{
    if (var && !var->kind) {
        var->kind = kind;
        var->type = type;
        PUSH(w->cx, w->used, var);
    }
    return var;
}

static variable *start_holding(writer *w, variable *var, pf_type type)
{
    int other_kind = var && var->original && var->original->type->kind > KIND_TENSOR
                         ? var->original->type->kind
                         : KIND_RAW;
    return start_using(w, var,
                       type.kind == PF_TENSOR  ? KIND_TENSOR
                       : type.kind == PF_ARRAY ? KIND_ARRAY
                                               : other_kind,
                       type);
}

static variable *invent(writer *w)
{
    const char *name;
    do
        name = pf_text(w->cx, PF_INVENTED_NAME "%zu", w->invented++);
    while (table_get(&w->variables, name) && !pf_check(w->cx));
    return lookup(w, name);
}

variable *variable_named(writer *w, const char *name, int kind)
{
    return start_using(w, name ? lookup(w, name) : invent(w), kind, (pf_type){.kind = PF_OPAQUE});
}

variable *variable_holding(writer *w, const char *name, pf_type type)
{
    return start_holding(w, lookup(w, name), type);
}

variable *new_variable(writer *w, pf_type type)
{
    return start_holding(w, invent(w), type);
}

/* Paddle reserves these names for its lists of feeds and fetches, and for "no variable". */
static bool is_reserved(const char *name)
{
    return strcmp(name, "feed") == 0 || strcmp(name, "fetch") == 0 || strcmp(name, NO_VARIABLE) == 0;
}

/* A weight that the file never wrote must stay as it is for the next run. */
static bool is_free_from(const writer *w, const variable *var, uint32_t moment)
{
    bool writable = !var->weight || (var->original && var->original->persistable);
    return writable && w->lives.last_read[var->holder.id] < moment;
}

static variable *take_variable(writer *w, const char *name, pf_type type, pf_op op, uint32_t moment)
{
    bool usable = name && *name && !(type.kind == PF_TENSOR && is_reserved(name));
    variable *var = usable ? lookup(w, name) : NULL;
    uint32_t taker = w->lives.start[op.id];
    if (!var || var->taken_by == taker || !is_free_from(w, var, moment) ||
        (var->kind && (var->type.kind != type.kind || (var->type.dtype != type.dtype && !var->original))))
        return NULL;
    var->taken_by = taker;
    return start_holding(w, var, type);
}

variable *choose_variable(writer *w, pf_value value, pf_op op, uint32_t moment)
{
    pf_type type = file_type_of(w->cx, value);
    variable *var = take_variable(w, w->wanted[value.id], type, op, moment);
    var = var ? var : take_variable(w, pf_name(w->cx, value), type, op, moment);
    return var ? var : new_variable(w, type);
}

variable *variable_for_extra(writer *w, const variable_ref *extra, pf_op op)
{
    const variable *named = **extra->place ? lookup(w, *extra->place) : NULL;
    pf_type type = named && named->original ? type_of_var(w->cx, named->original) : extra->type;
    variable *var = take_variable(w, *extra->place, type, op, w->lives.start[op.id]);
    return var ? var : new_variable(w, type);
}

void occupy(writer *w, variable *var, pf_value value, int filled_at)
{
    if (var) {
        var->holder = value;
        var->filled_at = filled_at;
    }
    w->variable_of[value.id] = var;
}

static const char *port_name(pf_ctx *cx, pf_op port)
{
    const char *name = pf_attr_string(cx, port, "name");
    if (is_reserved(name))
        pf_fail(cx, "an %s cannot be named '%s' in the legacy format", pf_op_name(cx, port), name);
    return name;
}

static void name_input(writer *w, pf_op op)
{
    pf_value value = pf_result(w->cx, op, 0);
    variable *var = variable_holding(w, port_name(w->cx, op), file_type_of(w->cx, value));
    if (!var)
        return;
    var->fed = true;
    var->lod_level = (int)pf_attr_int(w->cx, op, "lod_level");
    occupy(w, var, value, 0);
}

static pf_value before_copies(pf_ctx *cx, pf_value value)
{
    while (pf_op_is(cx, pf_producer(cx, value), "assign"))
        value = pf_operand(cx, pf_producer(cx, value), 0);
    return value;
}

/* Outputs with the same name share one variable, so they must have the same value. */
static void name_output(writer *w, pf_op op)
{
    pf_value value = pf_operand(w->cx, op, 0);
    variable *var = lookup(w, port_name(w->cx, op));
    if (!var)
        return;
    pf_value source = before_copies(w->cx, value);
    if (var->fetched.id && var->fetched.id != source.id)
        pf_fail(w->cx, "two different outputs are named '%s', which the legacy format cannot tell apart",
                var->name);
    var->fetched = source;
    start_holding(w, var, file_type_of(w->cx, value));
    if (!w->wanted[value.id] || strcmp(var->name, pf_name(w->cx, value)) == 0)
        w->wanted[value.id] = var->name;
}

static void name_weight(writer *w, pf_value value)
{
    const char *name = pf_name(w->cx, value);
    variable *var = *name && !is_reserved(name) ? lookup(w, name) : NULL;
    var = start_holding(w, var && !var->kind ? var : invent(w), file_type_of(w->cx, value));
    if (!var)
        return;
    var->weight = true;
    var->declared_in = w->blocks.at[0];
    occupy(w, var, value, 0);
    PUSH(w->cx, w->weights, (weight){.name = var->name, .value = value});
}

/* All existing names are entered first, so that no generated name collides with one. */
static void enter_names(writer *w)
{
    for (size_t i = 0; w->source && i < w->source->n_blocks; i++)
        for (size_t j = 0; j < w->source->blocks[i]->n_vars; j++) {
            variable *var = lookup(w, w->source->blocks[i]->vars[j]->name);
            if (var && !var->original)
                var->original = w->source->blocks[i]->vars[j];
        }
    PF_EACH_OP_DEEP(w->cx, op, pf_root(w->cx))
        for (size_t i = 0; i < pf_result_count(w->cx, op); i++)
            lookup(w, pf_name(w->cx, pf_result(w->cx, op, i)));
}

void name_interface(writer *w)
{
    pf_ctx *cx = w->cx;
    enter_names(w);
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input"))
            name_input(w, op);
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "output"))
            name_output(w, op);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_op_is(cx, op, "constant") && !w->drafts[op.id].message &&
            is_stored_as_weight(cx, pf_result(cx, op, 0)))
            name_weight(w, pf_result(cx, op, 0));
}

static out_block *common_block(out_block *a, out_block *b)
{
    while (a && a != b)
        if (a->depth >= b->depth)
            a = a->outer;
        else
            b = b->outer;
    return b;
}

char *record_use(writer *w, out_block *in, variable *var, bool written)
{
    if (!var)
        return pf_fail(w->cx, "a value has no variable"), "";
    var->declared_in = common_block(var->declared_in, in);
    use_list *list = written ? &in->writes : &in->reads;
    if (in->outer)
        PUSH(w->cx, *list, (use){var, var->filled_at});
    return (char *)var->name;
}
