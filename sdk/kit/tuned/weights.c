/* Constants are read where they lie, and copied only to align or to scale them. */
#include "kit/tuned/weights.h"

#include "kit/ops/constants.h"

#include <stdalign.h>

bool is_packable(pf_ctx *cx, pf_value value, int rank)
{
    pf_type type = pf_type_of(cx, value);
    return type.dtype == PF_F32 && type.rank == rank && pf_element_count(&type) > 0 &&
           is_immutable(cx, value);
}

static bool is_channel_list(pf_ctx *cx, pf_value value, int64_t channels)
{
    return !value.id || (is_packable(cx, value, 1) && pf_type_of(cx, value).dims[0] == channels);
}

pf_status accept_layer_constants(pf_ctx *cx, pf_value factors, pf_value bias, int64_t channels)
{
    if (!is_channel_list(cx, factors, channels) || !is_channel_list(cx, bias, channels))
        return pf_skip(cx, "its factors or its bias are not one float32 constant for each channel");
    return PF_OK;
}

static float *scratch_copy(pf_ctx *cx, pf_bytes bytes)
{
    float *copy = pf_alloc(cx, bytes.len, 1);
    return copy ? memcpy(copy, bytes.at, bytes.len) : NULL;
}

const float *constant_floats(pf_ctx *cx, pf_value value)
{
    pf_bytes bytes = pf_constant_bytes(cx, value);
    return (uintptr_t)bytes.at % alignof(float) == 0 ? bytes.at : scratch_copy(cx, bytes);
}

const float *scaled_floats(pf_ctx *cx, pf_value value, pf_value factors, size_t run)
{
    if (!factors.id)
        return constant_floats(cx, value);
    pf_bytes bytes = pf_constant_bytes(cx, value);
    size_t count = bytes.len / sizeof(float), period = pf_constant_bytes(cx, factors).len / sizeof(float);
    const float *factor = constant_floats(cx, factors);
    float *scaled = scratch_copy(cx, bytes);
    for (size_t i = 0; scaled && factor && i < count;)
        for (size_t channel = 0; channel < period; channel++)
            for (size_t end = i + run; i < end; i++)
                scaled[i] *= factor[channel];
    return scaled;
}

pfk_weights layer_weights(pf_ctx *cx, pf_value values, pf_value factors, pf_value bias)
{
    return (pfk_weights){pf_constant_bytes(cx, values).at, constant_floats(cx, factors),
                         constant_floats(cx, bias)};
}
