/* Decomposes shifts, and other ops on integer codes. */
#include "decompose.h"
#include "kit/ops/layers.h"

typedef enum { POWER, FIRST_DIVISOR, SECOND_DIVISOR, LOW_BITS } shift_table;

/* The largest powers of two do not fit the dtype, so a right shift divides twice. */
static uint64_t table_entry(shift_table which, int shift, int bits)
{
    int first = shift < bits - 2 ? shift : bits - 2;
    if (which == FIRST_DIVISOR || which == SECOND_DIVISOR)
        return (uint64_t)1 << (which == FIRST_DIVISOR ? first : shift - first);
    return shift == bits ? 0 : which == POWER ? (uint64_t)1 << shift : UINT64_MAX >> (64 - bits + shift);
}

static pf_value build_entries(pf_ctx *cx, pf_dtype dtype, shift_table which, pf_value shifts)
{
    int bits = 8 * (int)pf_dtype_size(dtype);
    pf_tensor entries = {pf_tensor_type(dtype, 1, &(int64_t){bits + 1})};
    pf_value constant = pf_new_constant(cx, &entries, false);
    for (int shift = 0; entries.data && shift <= bits; shift++)
        pf_put_int(cx, &entries, (size_t)shift, (int64_t)table_entry(which, shift, bits));
    pf_value index = build_unsqueeze(cx, shifts, rank_of_value(cx, shifts));
    assume_nonnegative(cx, index);
    return build_binary(cx, "gather_nd", constant, index);
}

/* A shift that is negative, or the dtype's width or more, moves every bit out. */
void decompose_shift(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = build_cast(cx, pf_operand(cx, op, 1), PF_I64);
    pf_dtype dtype = dtype_of_value(cx, x);
    if (!pf_is_integer(dtype) || dtype == PF_BOOL) {
        pf_fail(cx, "it needs integers, not %s", pf_type_text(cx, pf_type_of(cx, x)));
        return;
    }
    pf_value bits = build_scalar_like(cx, y, 8 * (double)pf_dtype_size(dtype));
    y = EXPRESSION(cx, "where(less_than(y, 0), bits, minimum(y, bits))", y, bits);
    if (pf_op_is(cx, op, "bitwise_left_shift")) {
        results[0] = build_binary(cx, "multiply", x, build_entries(cx, dtype, POWER, y));
        return;
    }
    x = build_binary(cx, "floor_divide", x, build_entries(cx, dtype, FIRST_DIVISOR, y));
    x = build_binary(cx, "floor_divide", x, build_entries(cx, dtype, SECOND_DIVISOR, y));
    results[0] = pf_attr_bool(cx, op, "is_arithmetic")
                     ? x
                     : build_binary(cx, "bitwise_and", x, build_entries(cx, dtype, LOW_BITS, y));
}

void decompose_shard_index(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int64_t shards = attr_within(cx, op, "nshards", 1, INT32_MAX),
            ids = attr_within(cx, op, "index_num", 1, INT32_MAX);
    int64_t size = (ids + shards - 1) / shards;
    results[0] = EXPRESSION(cx, "where(equal(floor_divide(x, size), shard), remainder(x, size), ignored)", x,
                            build_scalar_like(cx, x, (double)size),
                            build_scalar_like(cx, x, (double)attr_within(cx, op, "shard_id", 0, shards - 1)),
                            build_scalar_like(cx, x, (double)pf_attr_int(cx, op, "ignore_value")));
}

void decompose_dequantize_abs_max(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = build_cast(cx, pf_operand(cx, op, 0), PF_F32);
    results[0] = EXPRESSION(cx, "divide(multiply(x, scale), range)", x,
                            build_reshape(cx, pf_operand(cx, op, 1), NULL, 0),
                            build_scalar_like(cx, x, pf_attr_float(cx, op, "max_range")));
}

/* A code's sign is the result's, and its other seven bits are a place in the table. */
void decompose_dequantize_log(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = build_cast(cx, pf_operand(cx, op, 0), PF_I64);
    pf_value places = build_unsqueeze(cx, EXPRESSION(cx, "remainder(x, 128)", x), rank_of_value(cx, x));
    assume_nonnegative(cx, places);
    pf_value sizes = build_binary(cx, "gather_nd", build_flat(cx, pf_operand(cx, op, 1)), places);
    results[0] = build_where(cx, EXPRESSION(cx, "less_than(x, 0)", x), build_scaled(cx, sizes, -1), sizes);
}
