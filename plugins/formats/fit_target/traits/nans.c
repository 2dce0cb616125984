/* NaN analysis: which tensors are sure to hold no NaN. */
#include "traits.h"

#include <math.h>

#define NO_NAN_NOTE "no_nan"

bool may_be_nan(pf_ctx *cx, pf_value value)
{
    pf_op producer = pf_producer(cx, value);
    pf_tensor known;
    if (pf_note(cx, value, NO_NAN_NOTE).kind)
        return false;
    if (has_word("cast reshape unsqueeze", pf_op_name(cx, producer)))
        value = pf_operand(cx, producer, 0);
    if (pf_is_integer(pf_type_of(cx, value).dtype) || pf_op_is(cx, producer, "relu"))
        return false;
    if (!pf_known(cx, value, &known))
        return true;
    for (size_t i = 0; i < (size_t)pf_element_count(&known.type); i++)
        if (isnan(pf_get_float(cx, &known, i)))
            return true;
    return false;
}

void assume_no_nan(pf_ctx *cx, pf_value value)
{
    pf_set_note(cx, value, pf_bool_attr(NO_NAN_NOTE, true));
}
