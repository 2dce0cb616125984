/* Reference lowerings that transform whole images: grid sampling, deformable convolution, and per-channel
 * affine maps. */
#include "cpu/reference/warp.h"
#include "kit/lowering/volumes.h"
#include "lowerings.h"

static void sample_tile(void *sampling, size_t task, unsigned worker)
{
    (void)worker;
    pfk_ref_sample_tile(sampling, (int64_t)task);
}

static pf_status run_grid_sample(pf_ctx *cx, pf_call *call)
{
    const pf_type *x = &call->in[0].type;
    if (!elements_of(&call->out[0]))
        return PF_OK;
    pfk_grid_sampling sampling = grid_sampling_of(cx, call);
    pf_parallel(cx, (size_t)(x->dims[0] * pfk_warp_tiles(sampling.points)), sample_tile, &sampling);
    return pf_check(cx);
}

static pf_status run_affine_grid(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *grid = &call->out[0];
    int axes = grid->type.rank - 2;
    int64_t size[3];
    for (int axis = 0; axis < axes; axis++)
        size[axis] = grid->type.dims[axes - axis];
    for (int64_t image = 0; image < grid->type.dims[0] && elements_of(grid); image++)
        pfk_ref_affine_grid(slice_at(&call->in[0], image), axes, size,
                            pf_attr_bool(cx, call->op, "align_corners"), slice_at(grid, image));
    return pf_check(cx);
}

/* How many floats each worker gathers. */
static size_t samples_in_tile(const pf_call *call)
{
    const int64_t *filter = call->in[2].type.dims;
    return (size_t)(call->in[0].type.dims[1] * filter[2] * filter[3]) * PFK_WARP_TILE + 1;
}

static pf_status shape_deformable_conv(pf_ctx *cx, pf_call *call)
{
    if (elements_of(&call->out[0]))
        call->workspace_size = pf_thread_count(cx) * samples_in_tile(call) * sizeof(float);
    return pf_check(cx);
}

static pfk_slide deformable_axis(pf_ctx *cx, const pf_call *call, int i)
{
    return (pfk_slide){.in = call->in[0].type.dims[2 + i],
                       .out = call->out[0].type.dims[2 + i],
                       .kernel = call->in[2].type.dims[2 + i],
                       .stride = pf_attr_ints(cx, call->op, "strides").at[i],
                       .dilation = pf_attr_ints(cx, call->op, "dilations").at[i],
                       .before = pf_attr_ints(cx, call->op, "paddings").at[i]};
}

typedef struct {
    pfk_ref_deformable conv;
    const pf_call *call;
} deformable_job;

static void convolve_tile(void *arg, size_t task, unsigned worker)
{
    const deformable_job *job = arg;
    pfk_ref_deformable_tile(&job->conv, (int64_t)task,
                            (float *)job->call->workspace + worker * samples_in_tile(job->call));
}

static pf_status run_deformable_conv(pf_ctx *cx, pf_call *call)
{
    const int64_t *out = call->out[0].type.dims;
    pfk_ref_deformable conv = {.height = deformable_axis(cx, call, 0),
                               .width = deformable_axis(cx, call, 1),
                               .in_channels = call->in[0].type.dims[1],
                               .out_channels = out[1],
                               .groups = pf_attr_int(cx, call->op, "groups"),
                               .offset_groups = pf_attr_int(cx, call->op, "deformable_groups"),
                               .x = call->in[0].data,
                               .offsets = call->in[1].data,
                               .filter = call->in[2].data,
                               .mask = call->in[3].type.dtype ? call->in[3].data : NULL,
                               .out = call->out[0].data};
    if (elements_of(&call->out[0]))
        pf_parallel(cx, (size_t)(out[0] * pfk_warp_tiles(out[2] * out[3])), convolve_tile,
                    &(deformable_job){conv, call});
    return pf_check(cx);
}

static pf_status run_affine_channel(pf_ctx *cx, pf_call *call)
{
    pfk_view out = view_of(&call->out[0]), scale = view_of(&call->in[1]), bias = view_of(&call->in[2]);
    for (int axis = 2; axis < out.rank && pf_attr_is(cx, call->op, "data_layout", "NCHW"); axis++) {
        scale = pfk_view_repeat(scale, scale.rank, out.dims[axis]);
        bias = pfk_view_repeat(bias, bias.rank, out.dims[axis]);
    }
    map_in_parallel(cx, "multiply", (pfk_view[]){view_of(&call->in[0]), scale}, 2, out);
    map_in_parallel(cx, "add", (pfk_view[]){out, bias}, 2, out);
    return pf_check(cx);
}

void add_warp_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {FLOAT32("grid_sample"), .run = run_grid_sample},
        {FLOAT32("affine_grid"), .run = run_affine_grid},
        {FLOAT32("deformable_conv"), .reshape = shape_deformable_conv, .run = run_deformable_conv},
        {REFERENCE("affine_channel"), .accept = accept_floats, .run = run_affine_channel, .in_place = 1},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
