/* Transposes a value to NHWC, once, straight after it is defined. */
#include "nhwc_values.h"

#include "kit/passes/build.h"

const int64_t NHWC_AXIS[IMAGE_RANK] = {0, 3, 1, 2};

static const int64_t TO_CHANNELS_LAST[IMAGE_RANK] = {0, 2, 3, 1};

/* The value has a reader further on, so there is always an op to go before. */
static void insert_after_definition(pf_ctx *cx, pf_value value)
{
    pf_op producer = pf_producer(cx, value);
    pf_insert_before(cx,
                     producer.id ? pf_next_op(cx, producer) : pf_first_op(cx, pf_defining_block(cx, value)));
}

pf_value nhwc_of(pf_ctx *cx, nhwc_table *table, pf_value value)
{
    nhwc_value *entry = &table->at[value.id];
    if (entry->value.id)
        return entry->value;
    insert_after_definition(cx, value);
    int missing = IMAGE_RANK - pf_type_of(cx, value).rank;
    if (missing > 0) {
        pf_value axes = pf_constant_ints(cx, (int64_t[]){0, 1, 2, 3}, (size_t)missing);
        value = pf_build(cx, "unsqueeze", (pf_value[]){value, axes}, 2, NULL, 0);
    }
    return entry->value = build_transpose(cx, value, TO_CHANNELS_LAST, IMAGE_RANK);
}
