/* Tracks where each variable is declared, and which SSA value it holds. */
#include "reader.h"

enum { MAX_NESTING = 200 };

variable *find_variable(const reader *r, const scope *from, const char *name)
{
    for (; from; from = from->outer) {
        variable *found = table_get(&from->variables, name);
        if (found)
            return found;
    }
    if (strcmp(name, NO_VARIABLE) != 0)
        pf_fail(r->cx, "the variable '%s' is not declared", name);
    return NULL;
}

bool is_control_flow(const reader *r, const Pb__Op *op)
{
    bool loop = strcmp(op->type, "while") == 0;
    if (!loop && strcmp(op->type, "conditional_block") != 0 &&
        strcmp(op->type, "conditional_block_infer") != 0)
        return false;
    const Pb__Attr *scalar = attr_named(op, "is_scalar_condition"), *body = attr_named(op, "sub_block");
    bool opaque = body && (size_t)body->block < r->program->n_blocks && r->has_gradient[body->block];
    return !opaque && (loop || (scalar && scalar->flag));
}

bool is_inlined(const reader *r, const Pb__Op *op)
{
    const Pb__Attr *blocks = strcmp(op->type, "pylayer") == 0 ? attr_named(op, "blocks") : NULL;
    return blocks && blocks->n_blocks && !r->has_pylayer_gradient;
}

const scope *inner_scope(const reader *r, const Pb__Op *op)
{
    return &r->scopes[is_inlined(r, op) ? attr_named(op, "blocks")->blocks[0]
                                        : attr_named(op, "sub_block")->block];
}

static void declare_variables(const reader *r, scope *in)
{
    variable *all = pf_alloc(r->cx, in->block->n_vars, sizeof *all);
    for (size_t i = 0; all && i < in->block->n_vars && !pf_check(r->cx); i++) {
        const Pb__Var *var = in->block->vars[i];
        all[i] = (variable){.declaration = var, .type = type_of_var(r->cx, var), .depth = in->depth};
        if (table_get(&in->variables, var->name))
            pf_fail(r->cx, "it is declared twice");
        table_put(r->cx, &in->variables, var->name, &all[i]);
        pf_locate_error(r->cx, "variable %s", var->name);
    }
}

static void count_uses(const reader *r, const scope *in, name_places names, bool written)
{
    for (size_t i = 0; i < names.len; i++) {
        variable *used = find_variable(r, in, *names.at[i]);
        if (used)
            ++*(written ? &used->writes : &used->reads);
    }
}

static pf_status survey_block(reader *r, int64_t index, const scope *outer);

static void survey_op(reader *r, const scope *in, Pb__Op *op)
{
    if (is_inlined(r, op)) {
        survey_block(r, attr_named(op, "blocks")->blocks[0], in);
        return;
    }
    if (!is_control_flow(r, op)) {
        if (has_block_attr(op))
            list_outer_names(r->cx, r->program, op);
        count_uses(r, in, names_read(r->cx, op), false);
        count_uses(r, in, names_written(r->cx, op), true);
        return;
    }
    const Pb__Attr *body = attr_named(op, "sub_block");
    const Pb__Slot *condition =
        filled_slot(op->inputs, op->n_inputs, *op->type == 'w' ? "Condition" : "Cond");
    variable *tested = condition && condition->n_vars == 1 ? find_variable(r, in, condition->vars[0]) : NULL;
    if (!body || !body->has_block || !tested) {
        pf_fail(r->cx, "it needs a block and one condition");
        return;
    }
    tested->reads++;
    survey_block(r, body->block, in);
}

static pf_status survey_block(reader *r, int64_t index, const scope *outer)
{
    if (index < 0 || (size_t)index >= r->program->n_blocks || r->scopes[index].block)
        return pf_fail(r->cx, "block %lld does not exist, or belongs to another op too", (long long)index);
    if (outer && outer->depth == MAX_NESTING)
        return pf_fail(r->cx, "blocks nest more than %d deep", MAX_NESTING);
    scope *in = &r->scopes[index];
    *in = (scope){r->program->blocks[index], (uint32_t)index, outer ? outer->depth + 1 : 0, outer, {0}};
    declare_variables(r, in);
    for (size_t i = 0; i < in->block->n_ops && !pf_check(r->cx); i++) {
        survey_op(r, in, in->block->ops[i]);
        pf_locate_error(r->cx, "block %u, op %zu (%s)", in->index, i, in->block->ops[i]->type);
    }
    return pf_check(r->cx);
}

pf_status survey_blocks(reader *r)
{
    r->scopes = pf_alloc(r->cx, r->program->n_blocks, sizeof *r->scopes);
    r->has_gradient = pf_alloc(r->cx, r->program->n_blocks, sizeof *r->has_gradient);
    if (!r->scopes || !r->has_gradient)
        return PF_FAILED;
    for (size_t i = 0; i < r->program->n_blocks; i++)
        if (r->program->blocks[i]->forward_block > 0 &&
            (size_t)r->program->blocks[i]->forward_block < r->program->n_blocks)
            r->has_gradient[r->program->blocks[i]->forward_block] = true;
    for (size_t i = 0; i < r->program->n_blocks; i++)
        for (size_t j = 0; j < r->program->blocks[i]->n_ops; j++)
            r->has_pylayer_gradient |= strcmp(r->program->blocks[i]->ops[j]->type, "pylayer_grad") == 0;
    return survey_block(r, 0, NULL);
}

/* A variable that is written only once may be read before that. Its ops are then merely out of order, and
 * sorting fixes them. */
pf_value read_variable(reader *r, const char *name)
{
    variable *source = find_variable(r, r->here, name);
    if (!source || source->value.id)
        return source ? source->value : (pf_value){0};
    if (source->writes != 1)
        pf_fail(r->cx,
                source->writes ? "it reads '%s' before any op writes it"
                               : "it reads '%s', which no op writes",
                name);
    if (!source->placeholder.id) {
        source->placeholder = pf_placeholder(r->cx);
        pf_set_name(r->cx, source->placeholder, name);
    }
    return source->placeholder;
}

void write_variable(reader *r, variable *target, pf_value value)
{
    if (!target)
        return;
    pf_set_name(r->cx, value, target->declaration->name);
    if (!pf_op_is(r->cx, pf_producer(r->cx, value), "constant"))
        pf_set_type(r->cx, value, target->type);
    pf_replace_uses(r->cx, target->placeholder, value);
    target->value = value;
}

void set_plain_origin(const reader *r, pf_op op)
{
    pf_set_origin(r->cx, op, &(origin){.block = r->here->index, .index = r->op_index}, sizeof(origin));
}
