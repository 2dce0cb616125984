/* Autotunes a matmul or a convolution: times its methods, and caches the fastest. */
#include "gemm.h"
#include "kit/lowering/dense_views.h"

#include <math.h>
#include <stdlib.h>

int64_t size_class(int64_t size)
{
    int64_t unit = 1;
    while (size / unit >= 8)
        unit *= 2;
    return (size + unit - 1) / unit * unit;
}

static void free_libraries(void *libraries)
{
    pfg_libraries_free(libraries);
}

pfg_libraries *libraries_of(pf_ctx *cx, const pf_call *call)
{
    void **libraries = pf_cuda_of(cx)->shared(cx, call, "cuBLASLt and cuDNN", free_libraries);
    if (libraries && !*libraries && !(*libraries = pfg_libraries_new()))
        pf_fail(cx, "out of memory");
    return libraries ? *libraries : NULL;
}

typedef struct {
    const tuning_problem *tuned;
    pfg_queue queue;
    pfg_libraries *libraries;
    pfg_method method;
    pfg_buffers buffers;
} candidate;

static bool applies(candidate *tried)
{
    return tried->tuned->methods->plan(&tried->queue, tried->libraries, tried->tuned->problem,
                                       &tried->method);
}

/* A method is named "FAMILY VARIANT SPLITS". */
static bool named_method_applies(candidate *tried, const char *name)
{
    size_t length = name ? strcspn(name, " ") : 0;
    for (int family = 0; name && family < PFG_FAMILIES; family++)
        if (strlen(PFG_FAMILY_NAMES[family]) == length &&
            strncmp(name, PFG_FAMILY_NAMES[family], length) == 0) {
            char *rest;
            long variant = strtol(name + length, &rest, 10), splits = *rest ? strtol(rest, NULL, 10) : 1;
            tried->method = (pfg_method){(pfg_family)family, (int)variant, (int)splits};
            return applies(tried);
        }
    return false;
}

static bool enqueue_candidate(void *arg)
{
    const candidate *tried = arg;
    pfg_queue queue = tried->queue;
    tried->tuned->methods->run(&queue, tried->libraries, tried->tuned->problem, &tried->method,
                               &tried->buffers);
    return !queue.error;
}

static float *dummy_floats(pf_ctx *cx, const pf_call *call, candidate *tried, int64_t count)
{
    pf_tensor made = {pf_tensor_type(PF_F32, 1, &count),
                      pf_cuda_of(cx)->allocate(cx, call, (size_t)count * sizeof(float))};
    if (made.data)
        pfg_copy(&tried->queue, view_of_number(&(double){0.1}), view_of(&made));
    return made.data;
}

static double time_method(pf_ctx *cx, const pf_call *call, candidate *tried)
{
    const pf_cuda *cuda = pf_cuda_of(cx);
    if (!applies(tried) ||
        !(tried->buffers.workspace = cuda->allocate(cx, call, tried->method.workspace_size)))
        return INFINITY;
    double time = cuda->time(cx, call, enqueue_candidate, tried);
    cuda->release(call, tried->buffers.workspace);
    return time;
}

static pfg_method fastest_of(pf_ctx *cx, const pf_call *call, candidate *tried, const pfg_method *methods,
                             size_t count)
{
    const tuning_problem *tuned = tried->tuned;
    float *made[] = {dummy_floats(cx, call, tried, tuned->x_count),
                     dummy_floats(cx, call, tried, tuned->weights ? 0 : tuned->weight_count),
                     dummy_floats(cx, call, tried, tuned->has_residual ? tuned->out_count : 0),
                     dummy_floats(cx, call, tried, tuned->out_count)};
    tried->buffers = (pfg_buffers){made[0], tuned->weights ? tuned->weights : made[1], tuned->bias,
                                   tuned->has_residual ? made[2] : NULL, made[3]};
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < count && !check_queue(cx, &tried->queue); i++) {
        tried->method = methods[i];
        double time = time_method(cx, call, tried);
        best = time < least ? i : best;
        least = fmin(least, time);
    }
    for (size_t i = 0; i < PF_COUNT(made); i++)
        pf_cuda_of(cx)->release(call, made[i]);
    return methods[best];
}

pf_status choose_method(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned, pfg_method *method)
{
    const pf_cuda *cuda = pf_cuda_of(cx);
    candidate tried = {tuned, queue_of(call), libraries_of(cx, call)};
    const char *question = pf_text(cx, "%s%s", tuned->question, tried.queue.tf32 ? " tf32" : "");
    if (!tried.libraries)
        return PF_FAILED;
    bool times = pf_cuda_gpu_of(call)->times;
    if (!named_method_applies(&tried, getenv("PASSFORGE_CUDA_METHOD")) &&
        !(times && named_method_applies(&tried, cuda->recall(call, question)))) {
        pfg_method methods[PFG_MOST_METHODS];
        size_t count = tuned->methods->list(&tried.queue, tuned->problem, methods);
        times &= count > 1 && tuned->out_count > 0;
        tried.method = times ? fastest_of(cx, call, &tried, methods, count) : methods[0];
        if (!applies(&tried))
            pf_fail(cx, "no kernel takes a matmul or convolution of these sizes");
        if (times && !pf_check(cx))
            cuda->remember(cx, call, question,
                           pf_text(cx, "%s %d %d", PFG_FAMILY_NAMES[tried.method.family],
                                   tried.method.variant, tried.method.splits));
    }
    *method = tried.method;
    return pf_check(cx);
}
