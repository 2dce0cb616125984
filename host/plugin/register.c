/* The calls through which an opening library fills the offers that its manifest made. */
#include "base/api.h"
#include "ir/graph.h"
#include "plugin/registry.h"

offer *own_offer(pf_ctx *cx, offer_kind kind, const char *name)
{
    const registry *known = host(cx)->registry;
    offer *listed = map_get(&known->by_name[kind], name);
    while (listed && listed->owner != known->opening)
        listed = listed->rival;
    return listed;
}

static offer *claim(pf_ctx *cx, offer_kind kind, const char *name, bool complete)
{
    registry *known = host(cx)->registry;
    if (!known->opening)
        pf_fail(cx, "a plugin registers only inside PF_PLUGIN");
    if (!name || !complete)
        pf_fail(cx, "its library registers an incomplete %s %s", OFFER_NAMES[kind].noun, name ? name : "");
    if (pf_check(cx))
        return NULL;
    offer *listed = known->opening == &known->built_in ? add_offer(cx, known->opening, kind, name, NULL)
                                                       : own_offer(cx, kind, name);
    if (listed)
        listed->registered = true;
    else
        pf_fail(cx, "its library registers the %s %s, which its manifest does not list",
                OFFER_NAMES[kind].noun, name);
    return listed;
}

void copy_sized(void *to, size_t size, const void *from, size_t size_given)
{
    memset(to, 0, size);
    memcpy(to, from, size < size_given ? size : size_given);
}

void sdk_add_ops(pf_ctx *cx, const pf_op_def *defs, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        pf_op_def def;
        copy_sized(&def, sizeof def, (const char *)defs + i * size, size);
        offer *op = claim(cx, OFFER_OP, def.name, def.signature);
        if (op && op->schema) /* it would follow itself in its plugin's list */
            pf_fail(cx, "its library registers the op %s twice", def.name);
        if (!op || op->schema)
            continue;
        op->schema = parse_schema(cx, &host(cx)->registry->memory, &def);
        *(op->owner->last_op ? &op->owner->last_op->next_op : &op->owner->first_op) = op;
        op->owner->last_op = op;
    }
}

void sdk_add_format(pf_ctx *cx, const pf_format *format, size_t size)
{
    offer *claimed = claim(cx, OFFER_FORMAT, format->name, !format->sniff == !format->read);
    if (claimed)
        copy_sized(&claimed->format, sizeof claimed->format, format, size);
}

void sdk_add_pattern(pf_ctx *cx, const char *pass, const char *op, pf_op_fn apply)
{
    offer *claimed = claim(cx, OFFER_PASS, pass, apply);
    if (claimed)
        (void)PUSH(cx, claimed->patterns, (pattern){op, apply});
}

void add_rule(pf_ctx *cx, offer *pass, const char *op, const struct rule *added)
{
    size_t i = pass->patterns.len;
    if (!PUSH(cx, pass->patterns, (pattern){0}))
        return;
    for (; i && !pass->patterns.at[i - 1].rule; i--)
        pass->patterns.at[i] = pass->patterns.at[i - 1];
    pass->patterns.at[i] = (pattern){op, NULL, added};
}

void sdk_add_pass(pf_ctx *cx, const char *pass, pf_op_fn run)
{
    offer *claimed = claim(cx, OFFER_PASS, pass, run);
    if (claimed)
        claimed->pass = run;
}

void sdk_add_lowerings(pf_ctx *cx, const pf_lowering *lowerings, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        pf_lowering one;
        copy_sized(&one, sizeof one, (const char *)lowerings + i * size, size);
        const char *name = one.op && one.device ? pf_text(cx, "%s/%s", one.device, one.op) : NULL;
        offer *claimed = claim(cx, OFFER_LOWERING, name, one.score > 0);
        if (claimed)
            (void)PUSH(cx, claimed->lowerings, one);
    }
}

void sdk_add_device(pf_ctx *cx, const pf_device *device, size_t size)
{
    bool complete = device->allocate && device->release && !device->upload == !device->download &&
                    !device->allocate_pinned == !device->release_pinned &&
                    !device->record == !device->replay && !device->record == !device->forget;
    offer *claimed = claim(cx, OFFER_DEVICE, device->name, complete);
    if (claimed)
        copy_sized(&claimed->device, sizeof claimed->device, device, size);
}

void sdk_add_command(pf_ctx *cx, const char *name, pf_command_fn run)
{
    offer *claimed = claim(cx, OFFER_COMMAND, name, run);
    if (claimed)
        claimed->command = run;
}
