/* Checking, comparing, naming and setting types. */
#include "base/api.h"
#include "ir/undo.h"

#include <inttypes.h>

/* Far above any real tensor, and low enough that sums of sizes and byte counts cannot overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 48)

pf_status check_type(pf_ctx *cx, const pf_type *type)
{
    if (type->rank < PF_UNKNOWN || type->rank > PF_MAX_RANK)
        return pf_fail(cx, "rank %d is out of range; the most is %d", type->rank, PF_MAX_RANK);
    if (!pf_dtype_name(type->dtype) || (unsigned)type->kind > PF_OPAQUE)
        return pf_fail(cx, "a type has an unknown kind or element type");
    int64_t count = 1;
    for (int i = 0; i < type->rank; i++)
        if (type->dims[i] > 0 &&
            (__builtin_mul_overflow(count, type->dims[i], &count) || count > MAX_ELEMENTS))
            return pf_fail(cx, "a tensor of type %s is too large", pf_type_text(cx, *type));
    return pf_check(cx);
}

bool types_compatible(const pf_type *a, const pf_type *b)
{
    if (a->kind != b->kind || (a->dtype && b->dtype && a->dtype != b->dtype))
        return false;
    if (a->rank == PF_UNKNOWN || b->rank == PF_UNKNOWN || a->kind != PF_TENSOR)
        return true;
    bool compatible = a->rank == b->rank;
    for (int i = 0; compatible && i < a->rank; i++)
        compatible = a->dims[i] == b->dims[i] || a->dims[i] < 0 || b->dims[i] < 0;
    return compatible;
}

bool types_identical(const pf_type *a, const pf_type *b)
{
    bool same = a->kind == b->kind && a->dtype == b->dtype && a->rank == b->rank && a->layout == b->layout &&
                a->device == b->device;
    for (int i = 0; same && i < a->rank; i++)
        same = a->dims[i] == b->dims[i];
    return same;
}

pf_type sdk_type_of(pf_ctx *cx, pf_value value)
{
    const graph *g = host(cx)->graph;
    const value_node *node = find_value(cx, value);
    pf_type type = node->type;
    if (g->hidden_shapes == HIDE_ALL ||
        (g->hidden_shapes == HIDE_ALL_BUT_CONSTANTS && !op_at(g, node->op)->constant))
        type.rank = PF_UNKNOWN;
    return type;
}

const char *intern_label(pf_ctx *cx, const graph *g, const char *label)
{
    store *shared = g->store;
    if (!label)
        return NULL;
    for (size_t i = 0; i < shared->labels.len; i++)
        if (strcmp(shared->labels.at[i], label) == 0)
            return shared->labels.at[i];
    const char *copy = arena_string(cx, &shared->memory, label);
    return copy && PUSH(cx, shared->labels, copy) ? copy : NULL;
}

pf_status sdk_set_type(pf_ctx *cx, pf_value value, const pf_type *type)
{
    const graph *g = host(cx)->graph;
    const value_node *node = find_value(cx, value);
    if (check_type(cx, type) || !value.id)
        return pf_check(cx);
    pf_type own = *type;
    own.layout = intern_label(cx, g, type->layout);
    own.device = intern_label(cx, g, type->device);
    if (op_at(g, node->op)->constant && (own.dtype != node->type.dtype || own.kind != PF_TENSOR ||
                                         pf_element_count(&own) != pf_element_count(&node->type)))
        return pf_fail(cx, "a constant cannot change its element type or count");
    if (!types_identical(&node->type, &own) && (g->inferring || begin_edit(cx))) {
        edit_value(cx, value.id)->type = own;
        host(cx)->graph->verified = false; /* the types of the value's users may now be stale */
    }
    return pf_check(cx);
}

static const char *size_text(pf_ctx *cx, int64_t size)
{
    if (size == PF_UNKNOWN)
        return "?";
    return size >= 0 ? pf_text(cx, "%" PRId64, size) : pf_text(cx, "s%" PRId64, -(size + 2));
}

const char *sdk_type_text(pf_ctx *cx, const pf_type *type)
{
    if (type->kind == PF_OPAQUE)
        return "opaque";
    const char *sizes = type->rank < 0 ? "*" : "";
    for (int i = 0; i < type->rank && i < PF_MAX_RANK; i++)
        sizes = pf_text(cx, "%s%s%s", sizes, i ? "," : "", size_text(cx, type->dims[i]));
    const char *dtype = pf_dtype_name(pf_dtype_name(type->dtype) ? type->dtype : PF_NO_DTYPE);
    const char *text = pf_text(cx, "%s%s[%s]", type->kind == PF_ARRAY ? "array " : "", dtype, sizes);
    if (type->layout)
        text = pf_text(cx, "%s as %s", text, type->layout);
    return type->device ? pf_text(cx, "%s on %s", text, type->device) : text;
}
