/* Transposes an op's image to channels-last, and its result back. The call's state begins with a pfk_cpu. */
#include "kit/tuned/planar.h"

#include "cpu/tuned/move.h"
#include "kit/tuned/lowering.h"

enum { IMAGE_RANK = 4 };

pf_status accept_float_image(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).rank == IMAGE_RANK ? accept_float_input(cx, op)
                                                         : pf_skip(cx, "its input is no image");
}

planar_copies plan_planar_copies(pf_call *call, const window *shape)
{
    if (shape->channels_last || result_is_empty(call))
        return (planar_copies){0};
    size_t input = extend_workspace(call, pf_byte_count(&call->in[0].type));
    return (planar_copies){true, input, extend_workspace(call, pf_byte_count(&call->out[0].type))};
}

static float *workspace_at(const pf_call *call, size_t offset)
{
    return (float *)call->workspace + offset / sizeof(float);
}

static void transpose_matrices(const pf_call *call, size_t count, size_t rows, size_t columns,
                               const float *from, float *to)
{
    pfk_permute(call->state, 3, (size_t[]){count, rows, columns}, (size_t[]){0, 2, 1}, from, to);
}

const float *channels_last_input(const pf_call *call, const planar_copies *copies)
{
    if (!copies->needed)
        return call->in[0].data;
    const int64_t *dims = call->in[0].type.dims;
    float *copy = workspace_at(call, copies->input);
    transpose_matrices(call, dims[0], dims[1], (size_t)dims[2] * dims[3], call->in[0].data, copy);
    return copy;
}

float *channels_last_output(const pf_call *call, const planar_copies *copies)
{
    return copies->needed ? workspace_at(call, copies->output) : call->out[0].data;
}

void finish_planar_output(const pf_call *call, const planar_copies *copies)
{
    const int64_t *dims = call->out[0].type.dims;
    if (copies->needed)
        transpose_matrices(call, dims[0], (size_t)dims[2] * dims[3], dims[1],
                           workspace_at(call, copies->output), call->out[0].data);
}
