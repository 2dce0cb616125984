/* Type promotion. Called from Python, arithmetic first casts its operands to one type; the graph's ops do
 * not. */
#include "kit/passes/build.h"
#include "reader.h"

/* A tensor of rank 0 counts as a scalar, so it does not widen a tensor of the same kind of type. */
static pf_dtype promoted(pf_type a, pf_type b)
{
    if (pf_is_float(a.dtype) != pf_is_float(b.dtype))
        return pf_is_float(a.dtype) ? a.dtype : b.dtype;
    if ((a.rank == 0) != (b.rank == 0) && a.dtype != PF_BOOL && b.dtype != PF_BOOL)
        return a.rank ? a.dtype : b.dtype;
    if (a.dtype != b.dtype && pf_dtype_size(a.dtype) == pf_dtype_size(b.dtype) && a.dtype != PF_BOOL &&
        b.dtype != PF_BOOL)
        return pf_is_float(a.dtype) ? PF_F32 : PF_I16;
    return a.dtype > b.dtype ? a.dtype : b.dtype;
}

static bool is_numeric(pf_type type)
{
    return pf_is_float(type.dtype) || pf_is_integer(type.dtype);
}

void promote_operands(pf_ctx *cx, const pf_schema *schema, value_list operands)
{
    static const char PROMOTING[] =
        "add atan2 copysign divide elementwise_pow equal floor_divide fmax fmin greater_equal greater_than "
        "huber_loss less_equal less_than maximum minimum multiply not_equal remainder subtract where";
    if (operands.len < 2 || !has_word(PROMOTING, schema->def->name))
        return;
    pf_value *pair = &operands.at[operands.len - 2];
    pf_type a = pf_type_of(cx, pair[0]), b = pf_type_of(cx, pair[1]);
    if (!is_numeric(a) || !is_numeric(b))
        return;
    pf_dtype dtype = promoted(a, b);
    if (pf_is_integer(dtype) && strcmp(schema->def->name, "divide") == 0)
        dtype = PF_F32;
    pair[0] = build_cast(cx, pair[0], dtype);
    pair[1] = build_cast(cx, pair[1], dtype);
}
