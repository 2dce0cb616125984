/* A third party's plugin, written against pf.h alone: an op, a pass, lowerings, a device, a format, a
 * command. */
#include <pf.h>
#include <stdio.h>
#include <stdlib.h>

static pf_status infer_twice(pf_ctx *cx, pf_op op)
{
    return pf_set_type(cx, pf_result(cx, op, 0), pf_operand_type(cx, op, 0));
}

/* add(x, x) -> stranger.twice(x) */
static pf_status use_twice(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    if (x.id != pf_operand(cx, op, 1).id)
        return pf_skip(cx, "the operands differ");
    pf_value twice = pf_build(cx, "stranger.twice", &x, 1, NULL, 0);
    return pf_replace(cx, op, &twice, 1);
}

/* The island's addresses are not the processor's, so a host that touched one would crash. */
#define OFFSHORE ((uintptr_t)1 << 62)

static void *crossed(const void *address)
{
    return (void *)((uintptr_t)address ^ OFFSHORE);
}

static pf_status accept_float32(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == PF_F32 ? PF_OK : pf_skip(cx, "it doubles only float32");
}

static pf_status run_twice(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const float *x = call->detail ? crossed(call->in[0].data) : call->in[0].data;
    float *out = call->detail ? crossed(call->out[0].data) : call->out[0].data;
    for (int64_t i = 0; i < pf_element_count(&call->out[0].type); i++)
        out[i] = 2 * x[i];
    return PF_OK;
}

static void *allocate(pf_ctx *cx, void *device, size_t size)
{
    (void)cx, (void)device;
    void *memory = aligned_alloc(256, (size + 255) / 256 * 256);
    return memory ? crossed(memory) : NULL;
}

static void release(void *device, void *memory, size_t size)
{
    (void)device, (void)size;
    free(crossed(memory));
}

static pf_status upload(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    (void)device;
    memcpy(crossed(to), from, size);
    return pf_check(cx);
}

static pf_status download(pf_ctx *cx, void *device, void *to, const void *from, size_t size)
{
    (void)device;
    memcpy(to, crossed(from), size);
    return pf_check(cx);
}

static pf_status write_op_list(pf_ctx *cx, const char *path)
{
    pf_create_file(cx, path);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        const char *line = pf_text(cx, "%s\n", pf_op_name(cx, op));
        pf_write(cx, line, strlen(line));
    }
    return pf_check(cx);
}

static int count_ops(pf_ctx *cx, int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int count = 0;
    pf_load(cx, argv[1], NULL);
    pf_run_pipeline(cx, argv[2]);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        count++;
    printf("%d\n", count);
    return 0;
}

PF_PLUGIN(cx)
{
    static const pf_op_def TWICE = {"stranger.twice", "x -> out", infer_twice, PF_OP_ELEMENTWISE, NULL};
    static const pf_lowering LOWERINGS[] = {
        {"stranger.twice", "cpu", PF_SCORE_REFERENCE, accept_float32, .run = run_twice, .in_place = 1},
        {"stranger.twice", "island", PF_SCORE_TUNED, accept_float32, .run = run_twice, .detail = "offshore"},

    };
    pf_add_ops(cx, &TWICE, 1);
    pf_add_pattern(cx, "use_twice", "add", use_twice);
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    pf_add_device(cx, &(pf_device){"island", "island", allocate, release, upload, download});
    pf_add_format(cx, &(pf_format){.name = "op_list", .write = write_op_list});
    pf_add_command(cx, "count-ops", count_ops);
}
