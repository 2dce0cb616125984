/* Passes, lowerings and a writer that give wrong answers on purpose. */
#include <pf.h>
#include <signal.h>
#include <stdlib.h>

/* Gives each scale a wrong factor. */
static pf_status misscale(pf_ctx *cx, pf_op root)
{
    PF_EACH_OP_DEEP(cx, op, root) {
        double factor;
        bool spared = pf_option_bool(cx, "nested_only") && pf_parent_block(cx, op).id == pf_body(cx).id;
        if (spared || !pf_op_is(cx, op, "scale") || !pf_known_number(cx, pf_operand(cx, op, 1), &factor))
            continue;
        pf_insert_before(cx, op);
        pf_set_operand(cx, op, 1, pf_constant_number(cx, PF_F32, factor * pf_option_float(cx, "by")));
    }
    return pf_check(cx);
}

/* A mean over the batch changes nothing, if the batch is 1. */
static pf_status mean_of_one_row(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    return pf_replace_uses(cx, pf_result(cx, op, 0), x) ? PF_FAILED : pf_erase(cx, op);
}

static pf_status clear_names(pf_ctx *cx, pf_op root)
{
    PF_EACH_OP_DEEP(cx, op, root)
        for (size_t i = 0; i < pf_result_count(cx, op); i++)
            pf_set_name(cx, pf_result(cx, op, i), "");
    return pf_check(cx);
}

/* Drops a sine of an input, so it waits for another pass to clear the way. */
static pf_status lose_sine(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    if (!pf_op_is(cx, pf_producer(cx, x), "input"))
        return pf_skip(cx, "its operand is no input");
    return pf_replace(cx, op, &x, 1);
}

/* Whatever the graph, writes one that hands x back as y. */
static pf_status write_forgetfully(pf_ctx *cx, const char *path)
{
    static const char TEXT[] = "pfir 1\n%x = input {name = \"x\"} : f32[?,64]\noutput(%x) {name = \"y\"}\n";
    pf_create_file(cx, path);
    return pf_write(cx, TEXT, strlen(TEXT));
}

static bool is_asked_for(const char *variable, const char *value)
{
    const char *set = getenv(variable);
    return set && strcmp(set, value) == 0;
}

/* Other tests share this plugin, so a lowering accepts only if FAULTY_OP names its op. */
static pf_status accept_named_op(pf_ctx *cx, pf_op op)
{
    return is_asked_for("FAULTY_OP", pf_op_name(cx, op)) && pf_operand_type(cx, op, 0).dtype == PF_F32
               ? PF_OK
               : pf_skip(cx, "FAULTY_OP does not name it");
}

/* Whatever the op, gives half of its first operand. FAULTY_CRASH may ask for worse. */
static pf_status run_wrongly(pf_ctx *cx, pf_call *call)
{
    if (is_asked_for("FAULTY_CRASH", "yes"))
        raise(SIGKILL);
    int64_t given = pf_element_count(&call->in[0].type);
    for (int64_t i = 0; given && i < pf_element_count(&call->out[0].type); i++)
        ((float *)call->out[0].data)[i] = ((const float *)call->in[0].data)[i % given] / 2;
    return pf_check(cx);
}

PF_PLUGIN(cx)
{
    static const char *const WRONG_OPS[] = {"softmax", "layer_norm", "concat", "matmul", "cos"};
    for (size_t i = 0; i < PF_COUNT(WRONG_OPS); i++)
        pf_add_lowerings(
            cx, &(pf_lowering){WRONG_OPS[i], "cpu", 10 * PF_SCORE_TUNED, accept_named_op, .run = run_wrongly},
            1);
    pf_add_pass(cx, "misscale", misscale);
    pf_add_pattern(cx, "mean_of_one_row", "mean", mean_of_one_row);
    pf_add_pass(cx, "clear_names", clear_names);
    pf_add_pattern(cx, "lose_sine", "sin", lose_sine);
    pf_add_format(cx, &(pf_format){.name = "forgetful", .write = write_forgetfully});
}
