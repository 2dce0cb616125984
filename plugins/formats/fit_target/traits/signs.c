/* Sign analysis: which integer tensors are sure to have no negative element. */
#include "kit/passes/axes.h"
#include "traits.h"

/* The search gives up after this many ops, so that its cost does not grow with the graph. */
enum { MOST_VISITS = 48 };

static bool has_no_negative_element(pf_ctx *cx, const pf_tensor *tensor)
{
    for (size_t i = 0; i < (size_t)pf_element_count(&tensor->type); i++)
        if (pf_get_int(cx, tensor, i) < 0)
            return false;
    return true;
}

static bool proves_nonnegative(pf_ctx *cx, pf_value value, int *visits)
{
    pf_dtype dtype = pf_type_of(cx, value).dtype;
    pf_op op = pf_producer(cx, value);
    const char *name = pf_op_name(cx, op);
    pf_tensor known;
    if (dtype == PF_BOOL || dtype == PF_U8 || pf_note(cx, value, NONNEGATIVE_NOTE).kind)
        return true;
    if (!pf_is_integer(dtype) || ++*visits > MOST_VISITS)
        return false;
    if (pf_known(cx, value, &known))
        return has_no_negative_element(cx, &known);
    if (has_word("abs argmax argmin nonzero shape shape64 numel searchsorted randperm nms", name))
        return true;
    if (has_word("topk topk_v1 argsort kthvalue", name) && value.id == pf_result(cx, op, 1).id)
        return true;

    size_t needed = 0; /* how many of the first operands must be nonnegative */
    if (has_word(
            "assign cast reshape squeeze unsqueeze flatten transpose slice strided_slice split "
            "split_with_num "
            "unbind unstack tile expand flip gather gather_nd index_select masked_select sum max min full",
            name))
        needed = 1;
    else if (has_word("add multiply floor_divide remainder maximum minimum stack meshgrid arange", name))
        needed = pf_operand_count(cx, op);
    else if (strcmp(name, "concat") == 0)
        needed = pf_operand_count(cx, op) - 1;
    for (size_t i = 0; i < needed; i++)
        if (!proves_nonnegative(cx, pf_operand(cx, op, i), visits))
            return false;
    return needed > 0;
}

bool is_nonnegative(pf_ctx *cx, pf_value value)
{
    return proves_nonnegative(cx, value, &(int){0});
}
