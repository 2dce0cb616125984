/* Fourier transforms by KISS FFT, which is opened when an op first needs it. */
#include "kit/base/types.h"
#include "kit/ops/shapes.h"
#include "kit/ops/signals.h"

#include <complex.h>
#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libkissfft-float.so.131"

static void *(*kiss_fft_alloc)(int length, int inverse, void *memory, size_t *size);
static void (*kiss_fft)(void *plan, const float complex *in, float complex *out);

static void open_library(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *routines[] = {library ? dlsym(library, "kiss_fft_alloc") : NULL,
                        library ? dlsym(library, "kiss_fft") : NULL};
    memcpy(&kiss_fft_alloc, &routines[0], sizeof kiss_fft_alloc);
    memcpy(&kiss_fft, &routines[1], sizeof kiss_fft);
}

static pf_status accept_fft(pf_ctx *cx, pf_op op)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pf_dtype wanted = pf_op_is(cx, op, "fft_r2c") ? PF_F32 : PF_C64;
    if (pf_operand_type(cx, op, 0).dtype != wanted || pf_attr_ints(cx, op, "axes").len != 1)
        return pf_skip(cx, "it transforms one axis, in single precision");
    pthread_once(&once, open_library);
    return kiss_fft_alloc && kiss_fft
               ? PF_OK
               : pf_skip(cx, "it needs " LIBRARY ", from the package libkissfft-float131");
}

/* The operand and the result, as [before][their own lengths][after]. */
typedef struct {
    int64_t before, length, after, given, kept;
    bool from_real, to_real;
} layout;

static layout layout_of(pf_ctx *cx, const pf_call *call)
{
    const pf_type *in = &call->in[0].type, *out = &call->out[0].type;
    int axis = checked_axis(cx, pf_attr_ints(cx, call->op, "axes").at[0], in->rank);
    bool to_real = !is_complex(out->dtype);
    return (layout){size_product(in, 0, axis),
                    (to_real ? out : in)->dims[axis],
                    size_product(in, axis + 1, in->rank),
                    in->dims[axis],
                    out->dims[axis],
                    !is_complex(in->dtype),
                    to_real};
}

/* The workspace holds a line, its transform, and the plan. */
static pf_status size_fft(pf_ctx *cx, pf_call *call)
{
    int64_t length = pf_element_count(&call->out[0].type) ? layout_of(cx, call).length : 0;
    size_t plan = 0;
    if (length > INT32_MAX)
        return pf_fail(cx, "its axis is too long for KISS FFT");
    kiss_fft_alloc((int)length, 0, NULL, &plan);
    call->workspace_size = 2 * (size_t)length * sizeof(float complex) + plan;
    return pf_check(cx);
}

static void load_line(const layout *at, const void *x, int64_t first, float complex *line)
{
    for (int64_t k = 0; k < at->length; k++)
        if (at->from_real)
            line[k] = ((const float *)x)[first + k * at->after];
        else if (!at->to_real || (k < at->given && 2 * k <= at->length))
            line[k] = ((const float complex *)x)[first + k * at->after];
        else /* the mirror image in a one-sided spectrum */
            line[k] = 2 * k > at->length ? conjf(line[at->length - k]) : 0;
}

static pf_status run_fft(pf_ctx *cx, pf_call *call)
{
    if (!pf_element_count(&call->out[0].type))
        return pf_check(cx);
    layout at = layout_of(cx, call);
    float complex *line = call->workspace, *spectrum = line + at.length;
    size_t size = call->workspace_size - 2 * (size_t)at.length * sizeof *line;
    void *plan =
        kiss_fft_alloc((int)at.length, !pf_attr_bool(cx, call->op, "forward"), spectrum + at.length, &size);
    float scale = (float)fourier_scale(cx, call->op, (double)at.length);
    for (int64_t i = 0; i < at.before * at.after; i++) {
        load_line(&at, call->in[0].data, i / at.after * at.given * at.after + i % at.after, line);
        kiss_fft(plan, line, spectrum);
        int64_t first = i / at.after * at.kept * at.after + i % at.after;
        for (int64_t k = 0; k < at.kept; k++)
            if (at.to_real)
                ((float *)call->out[0].data)[first + k * at.after] = crealf(spectrum[k]) * scale;
            else
                ((float complex *)call->out[0].data)[first + k * at.after] = spectrum[k] * scale;
    }
    return pf_check(cx);
}

#define FFT(name)                                                                              \
    {                                                                                          \
        name, "cpu", PF_SCORE_TUNED, .accept = accept_fft, .reshape = size_fft, .run = run_fft \
    }

PF_PLUGIN(cx)
{
    static const pf_lowering LOWERINGS[] = {FFT("fft_r2c"), FFT("fft_c2c"), FFT("fft_c2r")};
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
