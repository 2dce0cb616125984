/* Finds and opens devices, and holds their options. */
#include "base/api.h"
#include "exec/session.h"
#include "plugin/options.h"

enum { FIRST_PINNED_CHUNK = 4 << 20 }; /* small, since pinned pages are resident from the start */

const registration *find_device(pf_ctx *cx, const char *name, unsigned *index)
{
    enum { MOST_DIGITS = 4 };
    const char *colon = name ? strchr(name, ':') : NULL;
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (colon && (!digits || digits > MOST_DIGITS || colon[1 + digits]))
        return pf_fail(cx, "a device is NAME or NAME:NUMBER, not '%s'", name), NULL;
    if (index)
        *index = colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
    if (colon)
        name = pf_text(cx, "%.*s", (int)(colon - name), name);
    return open_registration(cx, KIND_DEVICE, name ? name : "cpu");
}

memory_pool cpu_memory(pf_ctx *cx)
{
    const registration *cpu = find_device(cx, NULL, NULL);
    if (cpu && !cpu->device.def.allocate)
        pf_fail(cx, "the device cpu has no `allocate`");
    return cpu ? memory_of(&cpu->device.def, NULL) : (memory_pool){0};
}

static void set_device_option(pf_ctx *cx, pf_plan *plan, const char *assignment)
{
    const char *equals = assignment ? strchr(assignment, '=') : NULL;
    if (!equals) {
        pf_fail(cx, "a device option is NAME=VALUE, not '%s'", assignment ? assignment : "");
        return;
    }
    const char *name = arena_copy(cx, &plan->memory, assignment, (size_t)(equals - assignment));
    json_t *parsed = name ? parse_option(cx, plan->device_entry, name, equals + 1) : NULL;
    if (!parsed)
        return;
    pf_attr option = option_value(parsed);
    option.name = name;
    option.items = option.kind == PF_ATTR_STRING ? equals + 1 : "";
    (void)PUSH(cx, plan->device_options, option);
    json_decref(parsed);
}

pf_status set_device_options(pf_ctx *cx, pf_plan *plan, pf_words assignments)
{
    for (size_t i = 0; i < assignments.len && !pf_check(cx); i++)
        set_device_option(cx, plan, assignments.at[i]);
    return pf_check(cx);
}

static pf_attr find_device_option(pf_ctx *cx, const char *device, const char *name)
{
    const pf_plan *plan = host(cx)->session ? host(cx)->session->plan : host(cx)->preparing;
    bool in_use = plan && strcmp(plan->device->name, device) == 0;
    for (size_t i = in_use ? plan->device_options.len : 0; i--;) /* the last assignment wins */
        if (strcmp(plan->device_options.at[i].name, name) == 0)
            return plan->device_options.at[i];
    const registration *entry = in_use ? plan->device_entry : expect_registration(cx, KIND_DEVICE, device);
    return option_value(entry ? option_default(cx, entry, name) : NULL);
}

pf_attr sdk_device_option(pf_ctx *cx, const char *device, const char *name, pf_attr_kind kind)
{
    pf_attr value = find_device_option(cx, device, name);
    if (!serves_as(value.kind, kind))
        pf_fail(cx, "option %s of the device %s was read as the wrong kind", name, device);
    value.items = value.items ? value.items : "";
    return value;
}

static void set_up_pools(pf_ctx *cx, session *s)
{
    const pf_device *device = s->device;
    if (has_own_memory(device)) {
        s->device_memory = s->device_constants = memory_of(device, s->opened);
        s->device_constants.separate |= device->opaque_memory; /* they are never reused, so exact sizes do */
    }
    s->kept = device->allocate && !has_own_memory(device) ? memory_of(device, s->opened) : cpu_memory(cx);
    s->host_memory = has_own_memory(device) && device->allocate_pinned
                         ? (memory_pool){"the host", device->allocate_pinned, device->release_pinned,
                                         s->opened, .first_chunk = FIRST_PINNED_CHUNK}
                         : s->kept;
    s->host_memory.limit = s->device_memory.limit = s->options.max_memory;
}

pf_status open_device(pf_ctx *cx, session *s)
{
    const pf_device *device = s->device;
    unsigned index = s->plan->device_index;
    if (s->options.reference && has_own_memory(device))
        return pf_fail(cx, "the reference kernels run on the CPU, not on %s", device->name);
    if (index && !device->open)
        return pf_fail(cx, "there is only one %s device", device->name);
    void *outer = swap_user_data(cx, USER_DATA_OF(device));
    pf_status opened = device->open ? device->open(cx, &s->options, index, &s->opened) : PF_OK;
    swap_user_data(cx, outer);
    if (opened != PF_OK) {
        pf_fail(cx, "it gave no reason");
        return pf_locate_error(cx, "cannot run on %s", device->name);
    }
    set_up_pools(cx, s);
    return pf_check(cx);
}
