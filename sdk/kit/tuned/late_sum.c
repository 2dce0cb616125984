/* Decides whether a residual is added late, and if so reserves workspace for the raw result. */
#include "kit/tuned/late_sum.h"

size_t extend_workspace(pf_call *call, size_t size)
{
    enum { ALIGNMENT = 256 };
    size_t offset = (call->workspace_size / ALIGNMENT + 1) * ALIGNMENT;
    call->workspace_size = offset + size;
    return offset;
}

static int64_t size_from_end(const pf_type *type, int back)
{
    return back <= type->rank ? type->dims[type->rank - back] : 1;
}

bool broadcasts_residual(const pf_type *raw_result, const pf_tensor *residual)
{
    for (int back = 1; residual->type.dtype && back <= PF_MAX_RANK; back++)
        if (size_from_end(raw_result, back) != size_from_end(&residual->type, back))
            return true;
    return false;
}

late_sum plan_late_sum(pf_call *call, const pf_type *raw_result, const pf_tensor *residual)
{
    bool needed = broadcasts_residual(raw_result, residual);
    return (late_sum){needed, needed ? extend_workspace(call, pf_byte_count(raw_result)) : 0, *raw_result};
}

float *raw_result_memory(const pf_call *call, const late_sum *late)
{
    return late->needed ? (float *)call->workspace + late->offset / sizeof(float) : call->out[0].data;
}
