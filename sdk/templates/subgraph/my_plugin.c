/* my_plugin: a device that compiles whole subgraphs. Its compiler turns a region into instructions for a tiny
 * machine: put your own compiler and runtime in their place. See its regions with
 * `passforge inspect MODEL --plugin-path build --device my_plugin`. */
#include <pf_partition.h>
#include <stdlib.h>

#define DEVICE "my_plugin"

typedef enum { LOAD, STORE, RELU, HARDSWISH, ADD, NONE } opcode;

/* Addresses count floats in the workspace. LOAD and STORE have the number of an input or output in `b`. */
typedef struct {
    size_t opcode, count, result, a, b;
} instruction;

typedef struct {
    instruction *at;
    size_t len;
} program;

static opcode opcode_of(pf_ctx *cx, pf_op op)
{
    static const char *const OPS[] = {[RELU] = "relu", [HARDSWISH] = "hardswish", [ADD] = "add"};
    opcode code = RELU;
    while (code < NONE && !pf_op_is(cx, op, OPS[code]))
        code++;
    return code;
}

/* An op that is declined runs on the CPU, and `inspect` gives the reason. */
static const char *supports(pf_ctx *cx, pf_op op, const void *user_data)
{
    (void)user_data;
    if (opcode_of(cx, op) == NONE)
        return "the machine has no such instruction";
    pf_value a = pf_operand(cx, op, 0), b = pf_operand(cx, op, pf_operand_count(cx, op) - 1);
    if (pf_type_of(cx, a).dtype != PF_F32)
        return "it is not float32";
    if (pf_op_is(cx, pf_producer(cx, a), "constant") || pf_op_is(cx, pf_producer(cx, b), "constant"))
        return "the machine has no constants"; /* `compile` could read one with pf_known */
    return a.id == b.id || pf_same_type(cx, a, b) ? NULL : "it may broadcast";
}

static size_t count_of(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return (size_t)pf_element_count(&type);
}

/* Gives the region's instructions, in scratch memory. */
static pf_bytes translate(pf_ctx *cx, const pf_call *call)
{
    pf_block body = pf_region_body(cx, call->op);
    size_t len = call->in_count + call->out_count, used = 0;
    PF_EACH_OP(cx, op, body)
        len += pf_result_count(cx, op);
    instruction *code = pf_alloc(cx, len, sizeof *code), *next = code;
    size_t *address = pf_alloc(cx, pf_id_limit(cx), sizeof *address); /* by value */
    if (!code || !address)
        return (pf_bytes){0};
    for (size_t i = 0; i < call->in_count; used += next++->count, i++) {
        pf_value x = pf_argument(cx, body, i);
        *next = (instruction){LOAD, count_of(cx, x), address[x.id] = used, 0, i};
    }
    pf_op op = pf_first_op(cx, body);
    for (; !pf_op_is(cx, op, "yield"); used += next++->count, op = pf_next_op(cx, op)) {
        pf_value a = pf_operand(cx, op, 0), b = pf_operand(cx, op, pf_operand_count(cx, op) - 1),
                 y = pf_result(cx, op, 0);
        *next = (instruction){opcode_of(cx, op), count_of(cx, y), address[y.id] = used, address[a.id],
                              address[b.id]};
    }
    for (size_t i = 0; i < call->out_count; i++) {
        pf_value y = pf_operand(cx, op, i);
        *next++ = (instruction){STORE, count_of(cx, y), 0, address[y.id], i};
    }
    return (pf_bytes){code, len * sizeof *code};
}

/* With `--device-option cache_dir=FOLDER`, a region is translated only the first time. */
static pf_bytes load_or_translate(pf_ctx *cx, const pf_call *call)
{
    const pf_partition *partition = pf_partition_of(cx);
    const char *folder = pf_device_option_string(cx, DEVICE, PF_CACHE_OPTION);
    if (!partition || !*folder)
        return translate(cx, call);
    pf_cache_key key = partition->cache_key(cx, call->op, NULL);
    pf_bytes code = partition->cache_load(cx, folder, &key);
    if (!code.at) {
        code = translate(cx, call);
        partition->cache_store(cx, folder, &key, code);
    }
    return code;
}

static pf_status compile(pf_ctx *cx, pf_call *call)
{
    program *compiled = call->state;
    pf_bytes code = load_or_translate(cx, call);
    if (!code.len || !(compiled->at = malloc(code.len)))
        return pf_fail_out_of_memory(cx);
    memcpy(compiled->at, code.at, code.len);
    compiled->len = code.len / sizeof *compiled->at;
    for (size_t i = 0; i < compiled->len; i++)
        call->workspace_size += compiled->at[i].count * sizeof(float);
    return PF_OK;
}

static float compute(size_t code, float a, float b)
{
    if (code == HARDSWISH)
        return a <= -3 ? 0 : a >= 3 ? a : a * (a + 3) / 6;
    return code == ADD ? a + b : a < 0 ? 0 : a;
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const program *compiled = call->state;
    float *memory = call->workspace;
    for (const instruction *next = compiled->at; next < compiled->at + compiled->len; next++)
        for (size_t i = 0; i < next->count; i++)
            if (next->opcode == LOAD)
                memory[next->result + i] = ((const float *)call->in[next->b].data)[i];
            else if (next->opcode == STORE)
                ((float *)call->out[next->b].data)[i] = memory[next->a + i];
            else
                memory[next->result + i] = compute(next->opcode, memory[next->a + i], memory[next->b + i]);
    return PF_OK;
}

static void destroy(void *state)
{
    free(((program *)state)->at);
}

PF_PLUGIN(cx)
{
    static const pf_region_compiler COMPILER = {.size = sizeof COMPILER,
                                                .device = DEVICE,
                                                .version = "1",
                                                .supports = supports,
                                                .state_size = sizeof(program),
                                                .compile = compile,
                                                .run = run,
                                                .destroy = destroy};
    /* This device uses the CPU's memory. One with its own adds `allocate`, `release`, `upload` and
     * `download`. */
    pf_add_device(cx, &(pf_device){.name = DEVICE, .pipeline = PF_PARTITION_PIPELINE});
    pf_add_region_compiler(cx, &COMPILER);
}
