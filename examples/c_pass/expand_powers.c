/* expand_powers: pow(x, 3) -> x * x * x, for a chip that multiplies but has no pow. */
#include <pf.h>

enum { HIGHEST_POWER = 4 };

static pf_status expand_power(pf_ctx *cx, pf_op op)
{
    double power = pf_attr_float(cx, op, "y");
    if (!(power >= 2 && power <= HIGHEST_POWER) || power != (int)power)
        return pf_skip(cx, "%g is not a whole power from 2 to %d", power, HIGHEST_POWER);
    pf_value x = pf_operand(cx, op, 0), product = x;
    for (int i = 1; i < (int)power; i++)
        product = pf_build(cx, "multiply", (pf_value[]){product, x}, 2, NULL, 0);
    return pf_replace(cx, op, &product, 1);
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "expand_powers", "pow", expand_power);
}
