/* Reference lowerings for ROI pooling. Each box is a parallel task. */
#include "lowerings.h"

typedef struct {
    pfk_ref_box_pooling pooling;
    const pf_call *call;
    pf_ints starts;
} pooling_job;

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
    pooling_job job = {box_pooling_of(cx, call), call, image_starts(cx, &call->in[1], &call->in[2])};
    if (!check_image_count(cx, job.starts, call->in[0].type.dims[0]))
        pf_parallel(cx, (size_t)call->in[1].type.dims[0], pool, &job);
    return pf_check(cx);
}

static pf_status shape_roi_align(pf_ctx *cx, pf_call *call)
{
    pfk_ref_box_pooling pooling = box_pooling_of(cx, call);
    call->workspace_size = pf_thread_count(cx) * pfk_ref_align_scratch_size(&pooling);
    return pf_check(cx);
}

static pf_status run_roi_align(pf_ctx *cx, pf_call *call)
{
    pfk_ref_box_pooling pooling = box_pooling_of(cx, call);
    return check_box_sizes(cx, call, &pooling) ? PF_FAILED : pool_each_box(cx, call, align_box);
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
