/* Times a problem's methods on noise. One may win only if it agrees with the direct kernel, and with itself.
 */
#include "gemm.h"
#include "kit/lowering/dense_views.h"

#include <math.h>

typedef struct {
    const tuning_problem *tuned;
    pfg_queue queue;
    pfg_libraries *libraries;
    pfg_method method;
    pfg_buffers buffers;
    float *expected, *repeated; /* the direct kernel's result, and that of a second run */
} trial;

static bool enqueue(void *arg)
{
    const trial *tried = arg;
    pfg_queue queue = tried->queue;
    tried->tuned->methods->run(&queue, tried->libraries, tried->tuned->problem, &tried->method,
                               &tried->buffers);
    return !queue.error;
}

/* NaNs show what it leaves unwritten. */
static bool run_into(trial tried, float *out)
{
    pf_tensor result = {pf_tensor_type(PF_F32, 1, &tried.tuned->out_count), tried.buffers.out = out};
    pfg_copy(&tried.queue, view_of_number(&(double){NAN}), view_of(&result));
    return enqueue(&tried);
}

static bool agrees(pf_ctx *cx, const pf_call *call, trial *tried, const float *with, float tolerance)
{
    pfg_comparison found = {INFINITY};
    pfg_compare(&tried->queue, tried->tuned->out_count, tried->buffers.out, with, tried->queue.scratch);
    pf_cuda_of(cx)->download(cx, call, &found, tried->queue.scratch, sizeof found);
    return found.largest_error <= tolerance * found.largest_element;
}

static bool is_trustworthy(pf_ctx *cx, const pf_call *call, trial *tried)
{
    /* Shares of the largest element, with room for an activation that steepens an error. */
    float tolerance = tried->method.rounded_to == PFK_BF16            ? 1e-1F
                      : tried->method.rounded_to || tried->queue.tf32 ? 2e-2F
                                                                      : 1e-4F;
    return run_into(*tried, tried->buffers.out) && run_into(*tried, tried->repeated) &&
           agrees(cx, call, tried, tried->expected, tolerance) && agrees(cx, call, tried, tried->repeated, 0);
}

/* Infinite unless it beats `least`. */
static double winning_time(pf_ctx *cx, const pf_call *call, trial *tried, double least)
{
    const pf_cuda *cuda = pf_cuda_of(cx);
    if (!applies(cx, call, tried->tuned, &tried->method) ||
        !(tried->buffers.workspace = cuda->allocate(cx, call, tried->method.workspace_size)))
        return INFINITY;
    double time = cuda->time(cx, call, enqueue, tried);
    bool wins = time < least && is_trustworthy(cx, call, tried);
    cuda->release(call, tried->buffers.workspace);
    return wins ? time : INFINITY;
}

pfg_method fastest_method(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned, pfg_method *methods,
                          size_t count)
{
    enum { X, WEIGHTS, RESIDUAL, OUT, EXPECTED, REPEATED, BUFFERS };
    const int64_t sizes[BUFFERS] = {tuned->x_count,
                                    tuned->given.weights ? 0 : tuned->weight_count,
                                    tuned->has_residual ? tuned->out_count : 0,
                                    tuned->out_count,
                                    tuned->out_count,
                                    tuned->out_count};
    trial tried = {tuned, queue_of(call), libraries_of(cx, call), {PFG_DIRECT, 0, 1}, tuned->given};
    float *made[BUFFERS];
    for (uint32_t i = 0; i < BUFFERS; i++)
        if ((made[i] = pf_cuda_of(cx)->allocate(cx, call, (size_t)sizes[i] * sizeof(float))) && i < OUT)
            pfg_fill_with_noise(&tried.queue, i, sizes[i], made[i]);
    tried.buffers.x = made[X];
    tried.buffers.weights = tuned->given.weights ? tuned->given.weights : made[WEIGHTS];
    tried.buffers.residual = tuned->has_residual ? made[RESIDUAL] : NULL;
    tried.buffers.out = made[OUT];
    tried.expected = made[EXPECTED];
    tried.repeated = made[REPEATED];
    pfg_method best = tried.method;
    double least = INFINITY;
    bool can_judge = !pf_check(cx) && run_into(tried, tried.expected);
    for (size_t i = 0; can_judge && i < count && !check_queue(cx, &tried.queue); i++) {
        tried.method = methods[i];
        double time = winning_time(cx, call, &tried, least);
        best = time < least ? tried.method : best;
        least = fmin(least, time);
    }
    for (size_t i = 0; i < BUFFERS; i++)
        pf_cuda_of(cx)->release(call, made[i]);
    return best;
}
