/* Declines ops by their element types and modes. */
#include "kit/lowering/accept.h"

#include "kit/base/types.h"
#include "kit/ops/layers.h"

static bool is_number(pf_type type)
{
    return type.kind == PF_TENSOR && (pf_is_float(type.dtype) || pf_is_integer(type.dtype));
}

pf_status accept_numbers(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !is_number(pf_operand_type(cx, op, i)))
            return pf_skip(cx, "it cannot compute with %s", pf_type_text(cx, pf_operand_type(cx, op, i)));
    pf_type result = pf_type_of(cx, pf_result(cx, op, 0));
    return is_number(result) ? PF_OK : pf_skip(cx, "it cannot make %s", pf_type_text(cx, result));
}

pf_status accept_floats(pf_ctx *cx, pf_op op)
{
    if (!pf_is_float(pf_operand_type(cx, op, 0).dtype))
        return pf_skip(cx, "it needs floats, not %s", pf_type_text(cx, pf_operand_type(cx, op, 0)));
    return accept_numbers(cx, op);
}

pf_status accept_complex(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    return is_complex(x.dtype) ? PF_OK : pf_skip(cx, "it needs complex numbers, not %s", pf_type_text(cx, x));
}

pf_status accept_rnn(pf_ctx *cx, pf_op op)
{
    return drops_at_random(cx, op) ? pf_skip(cx, "it drops elements at random") : accept_floats(cx, op);
}

pf_status accept_quantizer(pf_ctx *cx, pf_op op)
{
    pf_type out = pf_type_of(cx, pf_result(cx, op, 0));
    pf_type scale = pf_operand_count(cx, op) > 1 ? pf_operand_type(cx, op, 1) : out;
    if (out.dtype != PF_F32 || scale.dtype != PF_F32)
        return pf_skip(cx, "it needs float32, not %s", pf_type_text(cx, out.dtype != PF_F32 ? out : scale));
    return accept_numbers(cx, op);
}

pf_status accept_linear_quantizer(pf_ctx *cx, pf_op op)
{
    enum { E4M3_MAX = 448, E5M2_MAX = 57344 };
    int64_t qmax = pf_attr_int(cx, op, "qmax");
    if (pf_attr_bool(cx, op, "only_observer"))
        return pf_skip(cx, "it only observes");
    if (pf_op_is(cx, op, "quantize_linear") && (qmax == E4M3_MAX || qmax == E5M2_MAX))
        return pf_skip(cx, "it rounds to float8");
    return accept_quantizer(cx, op);
}
