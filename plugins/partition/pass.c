/* The pass `partition`. As in TensorFlow Lite, the ops of a block are dealt into stages. A stage runs its
 * unsupported ops, and then one region with all its supported ops. Each op takes the earliest stage that its
 * dependencies allow, so only an edge from a supported op to an unsupported one starts a new stage.
 *
 * Regions are convex, because a path that leaves one has entered a later stage. No two can be merged, and no
 * partition has fewer, because an op of stage n ends a path that has left n regions. */
#include "kit/base/containers.h"
#include "kit/passes/regions.h"
#include "partition.h"

/* A note on the graph: for each declined op its name, its result's name and the reason, each ending in a
 * zero. */
#define DECLINED_NOTE "partition.declined"

typedef struct {
    uint32_t stage;
    bool supported;
} op_place;

typedef LIST(pf_op) op_list;

typedef struct {
    op_list unsupported, region;
} stage;

typedef struct {
    const pf_region_compiler *compiler;
    size_t min_ops;
    bool has_opaque_ops;
    op_place *places; /* by op id */
    LIST(char) declined;
} partitioner;

static void decline(pf_ctx *cx, partitioner *p, pf_op op, const char *reason)
{
    const char *fields[] = {pf_op_name(cx, op),
                            pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : "", reason};
    for (size_t i = 0; i < PF_COUNT(fields); i++)
        for (size_t at = 0, len = strlen(fields[i]); at <= len; at++)
            PUSH(cx, p->declined, fields[i][at]);
    pf_skip_op(cx, op, reason);
}

const pf_declined_op *declined_ops(pf_ctx *cx, size_t *count)
{
    pf_attr note = pf_note(cx, PF_WHOLE_GRAPH, DECLINED_NOTE);
    LIST(pf_declined_op) ops = {0};
    for (const char *at = note.items; note.len && at < (const char *)note.items + note.len;) {
        const char *name = strchr(at, 0) + 1, *reason = strchr(name, 0) + 1;
        PUSH(cx, ops, (pf_declined_op){at, name, reason});
        at = strchr(reason, 0) + 1;
    }
    *count = ops.len;
    return ops.at;
}

static bool is_supported(pf_ctx *cx, partitioner *p, pf_op op)
{
    const char *reason = obstacle_to_outlining(cx, op, p->has_opaque_ops);
    if (!reason)
        reason = p->compiler->supports(cx, op, p->compiler->user_data);
    if (pf_check(cx))
        pf_locate_error(cx, "op %s", pf_describe(cx, op));
    else if (reason)
        decline(cx, p, op, reason);
    return !reason;
}

static bool has_effects(pf_ctx *cx, pf_op op)
{
    for (pf_op inner = op; inner.id; inner = pf_next_op_within(cx, inner, op)) {
        const pf_schema *schema = pf_schema_of(cx, inner);
        if (!schema || (schema->def->traits & PF_OP_EFFECTS && !pf_op_is(cx, inner, "yield")))
            return true;
    }
    return false;
}

static void place_after(op_place *place, op_place dependency)
{
    uint32_t earliest = dependency.stage + (dependency.supported && !place->supported);
    place->stage = earliest > place->stage ? earliest : place->stage;
}

/* What a branch or a loop reads from this block counts as its operand. */
static void place_after_operands(pf_ctx *cx, const partitioner *p, pf_op op)
{
    pf_block block = pf_parent_block(cx, op);
    for (pf_op reader = op; reader.id; reader = pf_next_op_within(cx, reader, op))
        for (size_t i = 0; i < pf_operand_count(cx, reader); i++) {
            pf_op producer = pf_producer(cx, pf_operand(cx, reader, i));
            if (producer.id && pf_parent_block(cx, producer).id == block.id)
                place_after(&p->places[op.id], p->places[producer.id]);
        }
}

/* Outputs and the yield stay in order at the end of the block, so that they hold back no other op. */
static bool ends_block(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "output") || pf_op_is(cx, op, "yield");
}

typedef LIST(stage) stage_list;

/* Constants and inputs get no stage, and stay at the start of the block. */
static stage_list assign_stages(pf_ctx *cx, partitioner *p, pf_block block, op_list *ends)
{
    stage_list stages = {0};
    pf_op last_with_effects = {0};
    PF_EACH_OP(cx, op, block) {
        if (ends_block(cx, op))
            PUSH(cx, *ends, op);
        if (ends_block(cx, op) || pf_op_is(cx, op, "constant") || pf_op_is(cx, op, "input"))
            continue;
        op_place *place = &p->places[op.id];
        place->supported = is_supported(cx, p, op);
        place_after_operands(cx, p, op);
        if (has_effects(cx, op)) {
            place_after(place, p->places[last_with_effects.id]);
            last_with_effects = op;
        }
        if (place->stage == stages.len)
            PUSH(cx, stages, (stage){0});
        if (pf_check(cx) || !stages.at)
            break;
        stage *own = &stages.at[place->stage];
        PUSH(cx, *(place->supported ? &own->region : &own->unsupported), op);
    }
    return stages;
}

static void move_to_end(pf_ctx *cx, pf_block block, op_list ops)
{
    pf_insert_at_end(cx, block);
    for (size_t i = 0; i < ops.len; i++)
        pf_move(cx, ops.at[i]);
}

/* Returns whether the stage's region is large enough to be outlined. */
static bool check_size(pf_ctx *cx, partitioner *p, op_list region)
{
    for (size_t i = 0; region.len < p->min_ops && i < region.len; i++)
        decline(cx, p, region.at[i], pf_text(cx, "its region would have fewer than %zu ops", p->min_ops));
    return region.len >= p->min_ops;
}

static void partition_block(pf_ctx *cx, partitioner *p, pf_block block)
{
    op_list ends = {0};
    stage_list stages = assign_stages(cx, p, block, &ends);
    pf_attr device = pf_string_attr("device", p->compiler->device);
    bool any_region = false;
    for (size_t i = 0; i < stages.len; i++)
        any_region |= check_size(cx, p, stages.at[i].region);
    if (!any_region)
        return;
    for (const stage *next = stages.at; next < stages.at + stages.len && !pf_check(cx); next++) {
        move_to_end(cx, block, next->unsupported);
        if (next->region.len >= p->min_ops)
            outline_region(cx, next->region.at, next->region.len, PF_REGION_OP, &device, 1);
        else
            move_to_end(cx, block, next->region);
    }
    move_to_end(cx, block, ends);
}

/* Outer blocks come first, so every op that is given a stage is older than the pass. The blocks of an op that
 * no plugin defines are left as they are. */
static void partition_nested(pf_ctx *cx, partitioner *p, pf_op owner)
{
    for (size_t i = 0; i < pf_block_count(cx, owner) && !pf_check(cx); i++) {
        pf_block block = pf_block_at(cx, owner, i);
        partition_block(cx, p, block);
        PF_EACH_OP(cx, op, block)
            if (pf_op_is(cx, op, "if") || pf_op_is(cx, op, "while"))
                partition_nested(cx, p, op);
    }
}

static const char *device_to_ask(pf_ctx *cx)
{
    const char *named = pf_option_string(cx, "device");
    pf_attr running = pf_note(cx, PF_WHOLE_GRAPH, PF_DEVICE_NOTE);
    if (!*named && running.kind != PF_ATTR_STRING)
        pf_fail(cx, "outside a run, the option partition.device must name a device");
    return *named || pf_check(cx) ? named : running.items;
}

pf_status partition_graph(pf_ctx *cx, pf_op root)
{
    inline_regions(cx, PF_REGION_OP); /* the device has not been asked about those that were stored */
    partitioner p = {find_compiler(cx, device_to_ask(cx)),
                     .places = pf_alloc(cx, pf_id_limit(cx), sizeof *p.places)};
    int64_t min_ops = pf_option_int(cx, "min_ops");
    if (min_ops < 0)
        return pf_fail(cx, "the option min_ops is negative");
    if (!p.compiler || !p.places)
        return PF_FAILED;
    p.min_ops = min_ops ? (size_t)min_ops : p.compiler->min_ops ? p.compiler->min_ops : 1;
    PF_EACH_OP_DEEP(cx, op, root)
        p.has_opaque_ops |= !pf_schema_of(cx, op);
    partition_nested(cx, &p, root);
    return pf_set_note(cx, PF_WHOLE_GRAPH,
                       (pf_attr){DECLINED_NOTE, PF_ATTR_STRING, .items = p.declined.len ? p.declined.at : "",
                                 .len = p.declined.len});
}
