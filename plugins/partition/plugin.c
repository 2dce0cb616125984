/* partition: hands whole subgraphs to devices that compile them. */
#include "kit/passes/regions.h"
#include "partition.h"

static double count_multiply_adds(pf_ctx *cx, pf_op region)
{
    double count = 0;
    PF_EACH_OP(cx, op, pf_region_body(cx, region)) {
        const pf_schema *schema = pf_schema_of(cx, op);
        count += schema && schema->def->multiply_adds ? schema->def->multiply_adds(cx, op) : 0;
    }
    return count;
}

static pf_status inline_all_regions(pf_ctx *cx, pf_op root)
{
    (void)root;
    return inline_regions(cx, NULL);
}

PF_PLUGIN(cx)
{
    static const pf_op_def REGION = {.name = PF_REGION_OP,
                                     .signature = "operands... -> results... {device: string}",
                                     .traits = PF_OP_REGION,
                                     .multiply_adds = count_multiply_adds};
    static const pf_lowering REFERENCE = {.op = PF_REGION_OP,
                                          .device = "cpu",
                                          .score = PF_SCORE_REFERENCE,
                                          .accept = accept_for_reference,
                                          .run = run_reference};
    static const pf_partition API = {.size = sizeof API,
                                     .reshape_kernel = reshape_kernel,
                                     .run_kernel = run_kernel,
                                     .destroy_kernel = destroy_kernel,
                                     .cache_key = cache_key,
                                     .cache_load = cache_load,
                                     .cache_store = cache_store,
                                     .run_reference = run_reference,
                                     .declined_ops = declined_ops};
    pf_add_ops(cx, &REGION, 1);
    pf_add_lowerings(cx, &REFERENCE, 1);
    pf_add_pass(cx, "partition", partition_graph);
    pf_add_pass(cx, "inline_regions", inline_all_regions);
    pf_add_extension(cx, PF_PARTITION_EXTENSION, &API);
}
