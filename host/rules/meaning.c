/* An op that a rule file defines gets its types, its reference kernel and its expansion from its meaning. */
#include "ir/graph.h"
#include "rules/rules.h"

#define EXPANDING_PASS "expand_ops"

const rule *meaning_of(pf_ctx *cx, const pf_schema *schema)
{
    const registration *op = schema ? find_registration(cx, KIND_OP, schema->def->name) : NULL;
    while (op && op->schema != schema)
        op = op->next_provider;
    return op ? op->meaning : NULL;
}

static void match_definition(pf_ctx *cx, pf_op op, match *found)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    found->rule = meaning_of(cx, schema);
    for (size_t i = 0; i < schema->operand_count; i++)
        found->values[1 + i] = pf_operand(cx, op, i);
    for (size_t i = 0; i < schema->attr_count; i++)
        found->variables[i] = (binding){true, pf_attr_of(cx, op, schema->attrs[i].name)};
}

/* Once the meaning has been built. */
static pf_value built_result(const match *found, size_t operand_count, size_t i)
{
    return found->values[found->rule->values[1 + operand_count + i].replacement];
}

static pf_status infer_from_meaning(pf_ctx *cx, pf_op op)
{
    match found = {0};
    match_definition(cx, op, &found);
    const pf_type *types = foresee_types(cx, &found);
    for (size_t i = 0; types && i < pf_result_count(cx, op); i++)
        pf_set_type(cx, pf_result(cx, op, i), types[1 + pf_operand_count(cx, op) + i]);
    return pf_locate_error(cx, "%s", found.rule->place);
}

static pf_status accept_defined(pf_ctx *cx, pf_op op)
{
    return meaning_of(cx, pf_schema_of(cx, op)) ? PF_OK : pf_skip(cx, "another plugin defines it");
}

/* Gives the results in scratch memory. */
static void run_sketch(pf_ctx *cx, const pf_call *call, pf_tensor *results)
{
    pf_session session = pf_session_open(cx, &(pf_run_options){.threads = 1, .reference = true});
    pf_session_run(cx, session, call->in, call->in_count, results, call->out_count);
    for (size_t i = 0; i < call->out_count && !pf_check(cx); i++) {
        arena *scratch = &host(cx)->scratch;
        pf_tensor *result = &results[i];
        result->type = pf_tensor_type(result->type.dtype, result->type.rank, result->type.dims);
        result->data = arena_copy(cx, scratch, result->data, pf_byte_count(&result->type));
        result->offsets.at =
            arena_copy(cx, scratch, result->offsets.at, result->offsets.len * sizeof(int64_t));
    }
    pf_session_close(cx, session);
    if (session.id) /* no caller has seen the handle, and the list should not grow with every run */
        host(cx)->sessions.len--;
}

/* Unlike other kernels this one allocates. It serves --reference, folding, and devices that do not expand. */
static pf_status run_meaning(pf_ctx *cx, pf_call *call)
{
    match found = {0};
    match_definition(cx, call->op, &found);
    pf_tensor results[MOST_RULE_PORTS] = {0};
    sketch outer = begin_sketch(cx);
    for (size_t i = 0; i < call->in_count; i++)
        found.values[1 + i] = sketch_input(cx, call->in[i].type);
    build_replacement(cx, &found);
    for (size_t i = 0; i < call->out_count; i++) {
        pf_value result = built_result(&found, call->in_count, i);
        pf_attr name = pf_string_attr("name", pf_text(cx, "out_%zu", i));
        pf_create(cx, "output", &result, 1, &name, 1, 0);
    }
    run_sketch(cx, call, results);
    end_sketch(cx, outer);
    for (size_t i = 0; i < call->out_count && !pf_check(cx); i++) {
        size_t size = pf_byte_count(&results[i].type);
        if (!call->out[i].data)
            pf_size_result(cx, call, i, results[i].type);
        if (size != pf_byte_count(&call->out[i].type))
            return pf_fail(cx, "its meaning gave %s", pf_type_text(cx, results[i].type));
        if (size && call->out[i].data && results[i].data)
            memcpy(call->out[i].data, results[i].data, size);
        if (results[i].offsets.len)
            pf_set_offsets(cx, call, i, results[i].offsets.at, results[i].offsets.len);
    }
    return pf_check(cx);
}

void add_defined_op(pf_ctx *cx, pf_op_def def, const rule *meaning)
{
    registry *known = host(cx)->registry;
    def.infer = infer_from_meaning;
    def.traits |= PF_OP_DATA_SIZED; /* as an op of its meaning may be */
    for (size_t i = 0; i < meaning->op_count; i++)
        def.traits |= meaning->ops[i].schema->def->traits & PF_OP_NO_FOLD;
    pf_add_ops(cx, &def, 1);
    registration *kernel =
        add_registration(cx, known->opening, KIND_LOWERING, pf_text(cx, "cpu/%s", def.name), NULL);
    if (!kernel)
        return;
    own_registration(cx, KIND_OP, def.name)->meaning = meaning;
    known->has_meanings = kernel->registered = true;
    (void)PUSH(
        cx, kernel->lowerings,
        (registered_lowering){{def.name, "cpu", PF_SCORE_REFERENCE, accept_defined, .run = run_meaning}});
}

/* One that a manifest lists, and so not the one that stems from the meaning. */
static bool has_own_lowering(pf_ctx *cx, const char *device, pf_op op)
{
    const registration *bidder =
        find_registration(cx, KIND_LOWERING, pf_text(cx, "%s/%s", device, pf_op_name(cx, op)));
    while (bidder && (!bidder->entry || bidder->owner->rejection))
        bidder = bidder->next_provider;
    return bidder != NULL;
}

static pf_status expand(pf_ctx *cx, pf_op op)
{
    match found = {0};
    pf_value results[MOST_RULE_PORTS];
    match_definition(cx, op, &found);
    pf_insert_before(cx, op);
    build_replacement(cx, &found);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = built_result(&found, pf_operand_count(cx, op), i);
    return pf_replace(cx, op, results, pf_result_count(cx, op));
}

/* New ops take higher ids, so those that have meanings of their own are met later. */
static pf_status expand_all(pf_ctx *cx, pf_op root)
{
    (void)root;
    const char *device = pf_option_string(cx, "keep_for");
    for (pf_op op = {1}; host(cx)->registry->has_meanings && op.id < pf_id_limit(cx) && !pf_check(cx);
         op.id++)
        if (pf_op_exists(cx, op) && meaning_of(cx, pf_schema_of(cx, op)) && !has_own_lowering(cx, device, op))
            call_on_op(cx, expand, NULL, op);
    return pf_check(cx);
}

static pf_status expand_if_defined(pf_ctx *cx, pf_op op)
{
    return meaning_of(cx, pf_schema_of(cx, op)) ? expand(cx, op) : PF_SKIPPED;
}

void add_expanding_pass(pf_ctx *cx)
{
    plugin *built_in = &host(cx)->registry->built_in;
    built_in->manifest = checked(cx, json_pack("{s:[s], s:[{s:s, s:s}]}", "requires", "sorted", "options",
                                               "name", "keep_for", "default", ""));
    pf_add_pass(cx, EXPANDING_PASS, expand_all);
    registration *pass = find_registration(cx, KIND_PASS, EXPANDING_PASS);
    if (pass)
        pass->entry = built_in->manifest;
    /* As a pattern, it can be tried on just the ops that a target lacks. */
    pf_add_pattern(cx, "expand_op", NULL, expand_if_defined);
}
