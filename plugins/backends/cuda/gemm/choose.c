/* Chooses a matmul's or a convolution's method: the one asked for, the one remembered, or else the fastest.
 */
#include "gemm.h"

#include <pf_report.h>
#include <stdlib.h>

static const char *const LIBRARY_NAMES[PFG_FAMILIES] = {[PFG_CUBLASLT] = "cuBLASLt", [PFG_CUDNN] = "cuDNN"};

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

pfk_dtype rounded_type(pf_ctx *cx)
{
    const char *precision = pf_device_option_string(cx, GPU_NAME, "precision");
    return strcmp(precision, "fp16") == 0   ? PFK_F16
           : strcmp(precision, "bf16") == 0 ? PFK_BF16
                                            : PFK_NOT_NUMERIC;
}

/* True once in a session for each subject, which is kept. */
static bool is_news(pf_ctx *cx, const pf_call *call, const char *subject)
{
    void **told = pf_cuda_of(cx)->shared(cx, call, subject, NULL);
    bool news = told && !*told;
    if (news)
        *told = told;
    return news;
}

static void warn_if_absent(pf_ctx *cx, const pf_call *call, pfg_libraries *libraries, pfg_family family)
{
    const char *problem = pfg_library_state_of(libraries, family).problem;
    if (problem && is_news(cx, call, LIBRARY_NAMES[family]))
        pf_say(stderr,
               "warning: %s cannot be used (%s), so float32 kernels that may be slower take its place",
               LIBRARY_NAMES[family], problem);
}

bool applies(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned, pfg_method *method)
{
    pfg_queue queue = queue_of(call);
    pfg_libraries *libraries = libraries_of(cx, call);
    bool by_library = LIBRARY_NAMES[method->family];
    method->rounded_to = by_library ? rounded_type(cx) : PFK_NOT_NUMERIC;
    if (libraries && tuned->methods->plan(&queue, libraries, tuned->problem, method))
        return true;
    if (libraries && by_library)
        warn_if_absent(cx, call, libraries, method->family);
    return false;
}

/* A method is named "FAMILY VARIANT SPLITS". */
static bool read_method(const char *name, pfg_method *method)
{
    size_t length = name ? strcspn(name, " ") : 0;
    for (int family = 0; name && family < PFG_FAMILIES; family++)
        if (strlen(PFG_FAMILY_NAMES[family]) == length &&
            strncmp(name, PFG_FAMILY_NAMES[family], length) == 0) {
            char *rest;
            long variant = strtol(name + length, &rest, 10), splits = *rest ? strtol(rest, NULL, 10) : 1;
            *method = (pfg_method){(pfg_family)family, (int)variant, (int)splits};
            return true;
        }
    return false;
}

/* A library numbers its algorithms anew in each version, so that is part of the question. */
static const char *full_question(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned,
                                 pfg_family last)
{
    const char *question =
        pf_text(cx, "%s %s%s", tuned->question, pf_device_option_string(cx, GPU_NAME, "precision"),
                pf_cuda_gpu_of(call)->tf32 ? " tf32" : "");
    pfg_libraries *libraries = libraries_of(cx, call);
    return libraries && LIBRARY_NAMES[last] ? pf_text(cx, "%s %s %zu", question, LIBRARY_NAMES[last],
                                                      pfg_library_state_of(libraries, last).version)
                                            : question;
}

/* The best guess; but a lower precision is asked for to use the tensor cores, which only the libraries do. */
static pfg_method untimed_choice(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned,
                                 pfg_method *methods, size_t count)
{
    for (size_t i = 0; rounded_type(cx) && i < count; i++)
        if (LIBRARY_NAMES[methods[i].family] && applies(cx, call, tuned, &methods[i]))
            return methods[i];
    return methods[0];
}

pf_status choose_method(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned, pfg_method *method)
{
    const pf_cuda *cuda = pf_cuda_of(cx);
    const char *forced = getenv("PASSFORGE_CUDA_METHOD");
    if (read_method(forced, method) && applies(cx, call, tuned, method))
        return pf_check(cx);
    if (forced && is_news(cx, call, "PASSFORGE_CUDA_METHOD"))
        pf_say(stderr, "warning: the method '%s' does not apply to op %s, and perhaps to later ones", forced,
               pf_describe(cx, call->op));
    pfg_queue queue = queue_of(call);
    pfg_method methods[PFG_MOST_METHODS];
    size_t count = tuned->methods->list(&queue, tuned->problem, methods);
    bool times = pf_cuda_gpu_of(call)->times && count > 1 && tuned->out_count > 0;
    const char *question = times ? full_question(cx, call, tuned, methods[count - 1].family) : NULL;
    if (times && read_method(cuda->recall(call, question), method) && applies(cx, call, tuned, method))
        return pf_check(cx);
    *method = (times ? fastest_method : untimed_choice)(cx, call, tuned, methods, count);
    if (!applies(cx, call, tuned, method))
        pf_fail(cx, "no kernel takes a matmul or convolution of these sizes");
    if (times && !pf_check(cx))
        cuda->remember(
            cx, call, question,
            pf_text(cx, "%s %d %d", PFG_FAMILY_NAMES[method->family], method->variant, method->splits));
    return pf_check(cx);
}
