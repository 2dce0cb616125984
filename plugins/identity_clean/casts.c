/* Removes a cast through an intermediate type that loses no information. */
#include "kit/ops/releases.h"
#include "rules.h"

typedef struct {
    int digits; /* binary digits that it holds exactly */
    int range;  /* its magnitudes stay below two to this power */
    bool has_sign;
} dtype_range;

static const dtype_range RANGES[] = {
    [PF_BOOL] = {1, 1, false},   [PF_I8] = {7, 8, true},     [PF_U8] = {8, 8, false},
    [PF_I16] = {15, 16, true},   [PF_U16] = {16, 16, false}, [PF_I32] = {31, 32, true},
    [PF_U32] = {32, 32, false},  [PF_I64] = {63, 64, true},  [PF_U64] = {64, 64, false},
    [PF_F16] = {11, 16, true},   [PF_BF16] = {8, 128, true}, [PF_F32] = {24, 128, true},
    [PF_F64] = {53, 1024, true},
};

static bool holds_every_value(pf_dtype wide, pf_dtype narrow)
{
    if (!narrow || !wide || narrow > PF_F64 || wide > PF_F64 || (pf_is_float(narrow) && !pf_is_float(wide)))
        return false;
    const dtype_range *a = &RANGES[wide], *b = &RANGES[narrow];
    return a->digits >= b->digits && a->range >= b->range && a->has_sign >= b->has_sign;
}

/* cast(cast(x, middle), target) -> cast(x, target). The first cast stays for any other users. */
static pf_status skip_middle_type(pf_ctx *cx, pf_op op)
{
    pf_op inner = pf_producer(cx, pf_operand(cx, op, 0));
    if (!pf_op_is(cx, inner, "cast"))
        return PF_SKIPPED;
    pf_value x = pf_operand(cx, inner, 0);
    pf_dtype source = pf_type_of(cx, x).dtype, middle = pf_attr_dtype(cx, inner, "dtype");
    pf_dtype target = pf_attr_dtype(cx, op, "dtype");
    /* Out of range, an integer wraps where a float does not, so the intermediate float changes the result. */
    bool may_overflow = pf_is_integer(source) && pf_is_float(middle) && pf_is_integer(target) &&
                        !holds_every_value(target, source);
    bool only_rounds = pf_is_float(source) && pf_is_float(middle) && pf_is_float(target);
    if ((!holds_every_value(middle, source) || may_overflow) &&
        !(only_rounds && pf_option_bool(cx, "lossy_casts")))
        return pf_skip(cx, "the type in between does not hold every value of the input");
    pf_attr attrs[] = {pf_dtype_attr("dtype", target), pf_attr_of(cx, op, RELEASE_ATTR)};
    pf_value direct =
        source == target ? x : pf_build(cx, "cast", &x, 1, attrs, 1 + (attrs[1].integer != PADDLE_3));
    return pf_replace(cx, op, &direct, 1);
}

void add_cast_rules(pf_ctx *cx)
{
    pf_add_pattern(cx, PASS, "cast", skip_middle_type);
}
