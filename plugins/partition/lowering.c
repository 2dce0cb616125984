/* The lowering of `region` on a device, which drives that device's pf_region_compiler. */
#include "kit/base/containers.h"
#include "partition.h"

#include <stdlib.h>

/* What pf_region_kernel.compiled points at, from `compile` until `destroy`. */
typedef struct {
    const pf_region_compiler *compiler;
    max_align_t state[];
} compiled_region;

const pf_region_compiler *find_compiler(pf_ctx *cx, const char *device)
{
    if (pf_check(cx))
        return NULL;
    const pf_region_compiler *compiler = pf_require_extension(cx, pf_region_compiler_extension(cx, device));
    pf_locate_error(cx, "no plugin compiles regions for the device %s", device);
    return compiler;
}

/* Puts the device, and the region's first ops, before the error. */
static pf_status locate_in_region(pf_ctx *cx, const pf_call *call, const char *verb)
{
    enum { MOST_NAMED = 8 };
    const char *ops = "";
    size_t count = 0;
    PF_EACH_OP(cx, op, pf_region_body(cx, call->op))
        if (!pf_op_is(cx, op, "constant") && !pf_op_is(cx, op, "yield") && count++ < MOST_NAMED)
            ops = pf_text(cx, "%s%s%s", ops, *ops ? ", " : "", pf_describe(cx, op));
    const pf_region_compiler *compiler = call->detail;
    return pf_locate_error(cx, "%s cannot %s the region of %s%s", compiler->device, verb, ops,
                           count > MOST_NAMED ? pf_text(cx, " and %zu more", count - MOST_NAMED) : "");
}

static pf_status call_compiler(pf_ctx *cx, pf_call_fn function, pf_call *call)
{
    compiled_region *region = ((pf_region_kernel *)call->state)->compiled;
    pf_call inner = *call;
    inner.detail = region->compiler->user_data;
    inner.state = region->state;
    pf_status status = function(cx, &inner);
    call->workspace_size = inner.workspace_size;
    return pf_check(cx) ? PF_FAILED : status;
}

static pf_status require_success(pf_ctx *cx, pf_status status, const pf_call *call, const char *verb)
{
    if (status == PF_OK)
        return PF_OK;
    pf_fail(cx, "it gave no reason");
    return locate_in_region(cx, call, verb);
}

void destroy_kernel(void *state)
{
    pf_region_kernel *kernel = state;
    compiled_region *region = kernel->compiled;
    if (region && region->compiler->destroy)
        region->compiler->destroy(region->state);
    free(region);
    kernel->compiled = NULL;
}

static pf_status check_exact_types(pf_ctx *cx, pf_op region)
{
    PF_EACH_OP(cx, op, pf_region_body(cx, region))
        for (size_t i = 0; i < pf_result_count(cx, op); i++) {
            pf_type type = pf_type_of(cx, pf_result(cx, op, i));
            if (pf_element_count(&type) == PF_UNKNOWN)
                return pf_fail(cx, "the size of %s is not known before it runs", pf_describe(cx, op));
        }
    return pf_check(cx);
}

static pf_status compile_anew(pf_ctx *cx, pf_call *call)
{
    const pf_region_compiler *compiler = call->detail;
    pf_region_kernel *kernel = call->state;
    destroy_kernel(kernel);
    compiled_region *region = kernel->compiled =
        checked(cx, calloc(1, sizeof *region + compiler->state_size));
    if (!region)
        return PF_FAILED;
    region->compiler = compiler;
    call->workspace_size = 0;
    return call_compiler(cx, compiler->compile, call);
}

pf_status reshape_kernel(pf_ctx *cx, pf_call *call)
{
    const pf_region_compiler *compiler = call->detail;
    pf_region_kernel *kernel = call->state;
    pf_status status = PF_SKIPPED;
    if (check_exact_types(cx, call->op))
        status = PF_FAILED;
    else if (kernel->compiled && compiler->reshape)
        status = call_compiler(cx, compiler->reshape, call);
    if (status == PF_SKIPPED)
        status = compile_anew(cx, call);
    if (status != PF_OK) /* the next run then starts from `compile` */
        destroy_kernel(kernel);
    return require_success(cx, status, call, "compile");
}

/* The executor's rule: a result has the offsets of the first operand that has some, and as many rows. */
static pf_ints *inherited_offsets(pf_ctx *cx, const table *offsets, pf_op op, pf_value result)
{
    pf_type type = pf_type_of(cx, result);
    for (size_t i = 0; type.rank > 0 && i < pf_operand_count(cx, op); i++) {
        pf_ints *found = table_get_number(offsets, pf_operand(cx, op, i).id);
        if (found && pf_operand_type(cx, op, i).dims[0] == type.dims[0])
            return found;
    }
    return NULL;
}

/* Gives the results the sequence offsets that they would have had if the ops had run one by one. */
static pf_status propagate_offsets(pf_ctx *cx, pf_call *call)
{
    pf_block body = pf_region_body(cx, call->op);
    table offsets = {0}; /* by value id */
    for (size_t i = 0; i < call->in_count; i++)
        if (call->in[i].offsets.len)
            table_put_number(cx, &offsets, pf_argument(cx, body, i).id, (void *)&call->in[i].offsets);
    if (!offsets.len)
        return pf_check(cx);
    PF_EACH_OP(cx, op, body)
        for (size_t i = 0; i < pf_result_count(cx, op); i++) {
            pf_ints *inherited = inherited_offsets(cx, &offsets, op, pf_result(cx, op, i));
            if (inherited)
                table_put_number(cx, &offsets, pf_result(cx, op, i).id, inherited);
        }
    for (size_t i = 0; i < call->out_count; i++) {
        const pf_ints *found = table_get_number(&offsets, pf_operand(cx, pf_last_op(cx, body), i).id);
        pf_set_offsets(cx, call, i, found ? found->at : NULL, found ? found->len : 0);
    }
    return pf_check(cx);
}

pf_status run_kernel(pf_ctx *cx, pf_call *call)
{
    const pf_region_compiler *compiler = call->detail;
    return require_success(cx, call_compiler(cx, compiler->run, call), call, "run")
               ? PF_FAILED
               : propagate_offsets(cx, call);
}
