/* The calls through which an opening library fills the offers that its manifest made. */
#include "base/api.h"
#include "ir/graph.h"
#include "plugin/registry.h"

registration *own_registration(pf_ctx *cx, registration_kind kind, const char *name)
{
    const registry *known = host(cx)->registry;
    registration *listed = map_get(&known->by_name[kind], name);
    while (listed && listed->owner != known->opening)
        listed = listed->next_provider;
    return listed;
}

registration *claim(pf_ctx *cx, registration_kind kind, const char *name, bool complete)
{
    registry *known = host(cx)->registry;
    if (!known->opening)
        pf_fail(cx, "a plugin registers only inside PF_PLUGIN");
    if (!name || !complete)
        pf_fail(cx, "its library registers an incomplete %s %s", KIND_NAMES[kind].noun, name ? name : "");
    if (pf_check(cx))
        return NULL;
    registration *listed = known->opening == &known->built_in
                               ? add_registration(cx, known->opening, kind, name, NULL)
                               : own_registration(cx, kind, name);
    if (listed)
        listed->registered = true;
    else
        pf_fail(cx, "its library registers the %s %s, which its manifest does not list",
                KIND_NAMES[kind].noun, name);
    return listed;
}

void copy_sized(void *to, size_t size, const void *from, size_t size_given)
{
    memset(to, 0, size);
    memcpy(to, from, size < size_given ? size : size_given);
}

static void *next_user_data(pf_ctx *cx)
{
    return host(cx)->registry->opening->user_data;
}

void sdk_set_user_data(pf_ctx *cx, void *data, void (*release)(void *data))
{
    registry *known = host(cx)->registry;
    if (!known->opening)
        pf_fail(cx, "a plugin sets user data only inside PF_PLUGIN");
    else
        known->opening->user_data = data;
    if (release && !(known->opening && PUSH(cx, known->user_data, (owned_data){data, release})))
        release(data);
}

void sdk_add_ops(pf_ctx *cx, const pf_op_def *defs, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        pf_op_def def;
        copy_sized(&def, sizeof def, (const char *)defs + i * size, size);
        registration *op = claim(cx, KIND_OP, def.name, def.signature);
        if (op && op->schema) /* it would follow itself in its plugin's list */
            pf_fail(cx, "its library registers the op %s twice", def.name);
        if (!op || op->schema)
            continue;
        op->schema = parse_schema(cx, &host(cx)->registry->memory, &def, next_user_data(cx));
        *(op->owner->last_op ? &op->owner->last_op->next_op : &op->owner->first_op) = op;
        op->owner->last_op = op;
    }
}

void sdk_add_format(pf_ctx *cx, const pf_format *format, size_t size)
{
    registration *claimed = claim(cx, KIND_FORMAT, format->name, !format->sniff == !format->read);
    if (!claimed)
        return;
    copy_sized(&claimed->format.def, sizeof claimed->format.def, format, size);
    claimed->format.user_data = next_user_data(cx);
}

void sdk_add_pattern(pf_ctx *cx, const char *pass, const char *op, pf_op_fn apply)
{
    registration *claimed = claim(cx, KIND_PASS, pass, apply);
    if (claimed)
        (void)PUSH(cx, claimed->patterns, (pattern){op, apply, next_user_data(cx)});
}

void add_rule(pf_ctx *cx, registration *pass, const char *op, const struct rule *added)
{
    size_t i = pass->patterns.len;
    if (!PUSH(cx, pass->patterns, (pattern){0}))
        return;
    for (; i && !pass->patterns.at[i - 1].rule; i--)
        pass->patterns.at[i] = pass->patterns.at[i - 1];
    pass->patterns.at[i] = (pattern){op, .rule = added};
}

void sdk_add_pass(pf_ctx *cx, const char *pass, pf_op_fn run)
{
    registration *claimed = claim(cx, KIND_PASS, pass, run);
    if (!claimed)
        return;
    claimed->pass = run;
    claimed->user_data = next_user_data(cx);
}

void sdk_add_lowerings(pf_ctx *cx, const pf_lowering *lowerings, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        pf_lowering one;
        copy_sized(&one, sizeof one, (const char *)lowerings + i * size, size);
        const char *name = one.op && one.device ? pf_text(cx, "%s/%s", one.device, one.op) : NULL;
        registration *claimed = claim(cx, KIND_LOWERING, name, one.score > 0);
        if (claimed)
            (void)PUSH(cx, claimed->lowerings, (registered_lowering){one, next_user_data(cx)});
    }
}

void sdk_add_device(pf_ctx *cx, const pf_device *device, size_t size)
{
    bool complete = device->allocate && device->release && !device->upload == !device->download &&
                    !device->allocate_pinned == !device->release_pinned &&
                    !device->record == !device->replay && !device->record == !device->forget;
    registration *claimed = claim(cx, KIND_DEVICE, device->name, complete);
    if (!claimed)
        return;
    copy_sized(&claimed->device.def, sizeof claimed->device.def, device, size);
    claimed->device.user_data = next_user_data(cx);
}

void sdk_add_command(pf_ctx *cx, const char *name, pf_command_fn run)
{
    registration *claimed = claim(cx, KIND_COMMAND, name, run);
    if (!claimed)
        return;
    claimed->command = run;
    claimed->user_data = next_user_data(cx);
}

void sdk_add_extension(pf_ctx *cx, const char *name, const void *functions)
{
    registration *claimed = claim(cx, KIND_EXTENSION, name, functions);
    if (claimed)
        claimed->extension = functions;
}
