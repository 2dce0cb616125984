/* Reference lowerings for ROI pooling. Each box is a parallel task. */
#include "cpu/reference/box_pooling.h"
#include "lowerings.h"

#include <inttypes.h>

typedef struct {
    pfk_ref_box_pooling pooling;
    const pf_call *call;
    pf_ints starts;
} pooling_job;

static pfk_ref_box_pooling read_pooling(pf_ctx *cx, const pf_call *call)
{
    const int64_t *in = call->in[0].type.dims, *out = call->out[0].type.dims;
    bool aligns = pf_op_is(cx, call->op, "roi_align");
    return (pfk_ref_box_pooling){.channels = out[1],
                                 .size = {in[3], in[2]},
                                 .bins = {out[3], out[2]},
                                 .scale = float_attr(cx, call, "spatial_scale"),
                                 .samples = aligns ? pf_attr_int(cx, call->op, "sampling_ratio") : 0,
                                 .centred = aligns && pf_attr_bool(cx, call->op, "aligned")};
}

static const float *image_under(const pooling_job *job, size_t box)
{
    return slice_at(&job->call->in[0], image_of_row(job->starts, (int64_t)box));
}

static void align_box(void *arg, size_t box, unsigned worker)
{
    const pooling_job *job = arg;
    const pf_call *call = job->call;
    pfk_ref_align_box(&job->pooling, image_under(job, box), slice_at(&call->in[1], (int64_t)box),
                      (char *)call->workspace + worker * pfk_ref_align_scratch_size(&job->pooling),
                      slice_at(&call->out[0], (int64_t)box));
}

static void max_pool_box(void *arg, size_t box, unsigned worker)
{
    (void)worker;
    const pooling_job *job = arg;
    const pf_call *call = job->call;
    pfk_ref_max_pool_box(&job->pooling, image_under(job, box), slice_at(&call->in[1], (int64_t)box),
                         slice_at(&call->out[0], (int64_t)box), slice_at(&call->out[1], (int64_t)box));
}

static void sensitive_pool_box(void *arg, size_t box, unsigned worker)
{
    (void)worker;
    const pooling_job *job = arg;
    const pf_call *call = job->call;
    pfk_ref_sensitive_pool_box(&job->pooling, image_under(job, box), slice_at(&call->in[1], (int64_t)box),
                               slice_at(&call->out[0], (int64_t)box));
}

static pf_status pool_each_box(pf_ctx *cx, const pf_call *call, pf_task_fn pool)
{
    if (!elements_of(&call->out[0]))
        return PF_OK;
    pooling_job job = {read_pooling(cx, call), call, image_starts(cx, &call->in[1], &call->in[2])};
    if (!check_image_count(cx, job.starts, call->in[0].type.dims[0]))
        pf_parallel(cx, (size_t)call->in[1].type.dims[0], pool, &job);
    return pf_check(cx);
}

static pf_status shape_roi_align(pf_ctx *cx, pf_call *call)
{
    pfk_ref_box_pooling pooling = read_pooling(cx, call);
    call->workspace_size = pf_thread_count(cx) * pfk_ref_align_scratch_size(&pooling);
    return pf_check(cx);
}

static pf_status run_roi_align(pf_ctx *cx, pf_call *call)
{
    pfk_ref_box_pooling pooling = read_pooling(cx, call);
    for (int64_t box = 0; box < call->in[1].type.dims[0]; box++)
        if (!pfk_ref_can_align(&pooling, slice_at(&call->in[1], box)))
            return pf_fail(cx, "box %" PRId64 " is too large: a bin would be over %d pixels across", box,
                           PFK_MOST_SAMPLES);
    return pool_each_box(cx, call, align_box);
}

static pf_status run_roi_pool(pf_ctx *cx, pf_call *call)
{
    return pool_each_box(cx, call, max_pool_box);
}

static pf_status run_psroi_pool(pf_ctx *cx, pf_call *call)
{
    return pool_each_box(cx, call, sensitive_pool_box);
}

void add_pooling_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {FLOAT32("roi_align"), .reshape = shape_roi_align, .run = run_roi_align},
        {FLOAT32("roi_pool"), .run = run_roi_pool},
        {FLOAT32("psroi_pool"), .run = run_psroi_pool},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
