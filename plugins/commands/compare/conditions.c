/* Follows a branch's or a loop's condition back through the logic, to the comparisons that decide it. */
#include "conditions.h"

enum { MOST_DEPTH = 8 };

static const struct {
    const char *op;
    relation when_true, when_false;
    bool swapped; /* its operands, when true; when false, an inequality swaps them the other way */
} COMPARISONS[] = {
    {"greater_than", ABOVE, AT_LEAST},
    {"greater_equal", AT_LEAST, ABOVE},
    {"less_than", ABOVE, AT_LEAST, true},
    {"less_equal", AT_LEAST, ABOVE, true},
    {"equal", EQUAL, UNEQUAL},
    {"not_equal", UNEQUAL, EQUAL},
};

static bool is_one_of(const op_info *op, const char *const *names)
{
    while (*names && !op_is(op, *names))
        names++;
    return *names;
}

static void add_conditions(const snapshot *g, condition_list *list, uint32_t user, uint32_t operand,
                           bool truth, int depth)
{
    static const char *const NEGATIONS[] = {"logical_not", "bitwise_not", NULL};
    static const char *const JOINS[] = {"logical_and", "logical_or", "bitwise_and", "bitwise_or", NULL};
    static const char *const PASS_THROUGH[] = {"assign",    "cast", "reshape", "squeeze",
                                               "unsqueeze", "any",  "all",     NULL};
    uint32_t value = g->ops[user].operands.at[operand], id = g->values[value].op;
    const op_info *op = &g->ops[id];
    bool negates = is_one_of(op, NEGATIONS), joins = is_one_of(op, JOINS);
    if (depth < MOST_DEPTH && (negates || joins || is_one_of(op, PASS_THROUGH))) {
        for (uint32_t i = 0; i < (joins ? 2 : 1); i++)
            add_conditions(g, list, id, i, truth != negates, depth + 1);
        return;
    }
    condition found = {truth ? UNEQUAL : EQUAL, value, 0, user};
    for (size_t i = 0; i < PF_COUNT(COMPARISONS); i++)
        if (op_is(op, COMPARISONS[i].op)) {
            bool swapped = COMPARISONS[i].swapped == truth;
            found = (condition){truth ? COMPARISONS[i].when_true : COMPARISONS[i].when_false,
                                op->operands.at[swapped], op->operands.at[!swapped], id};
        }
    if (list->len < MOST_CONDITIONS)
        list->at[list->len++] = found;
}

static void add_block(const snapshot *g, condition_list *list, uint32_t block)
{
    if (block == g->body)
        return;
    uint32_t op = g->blocks[block].owner;
    add_block(g, list, g->ops[op].block);
    add_conditions(g, list, op, 0, g->ops[op].blocks.at[0] == block, 0);
}

condition_list conditions_of(const snapshot *g, uint32_t block)
{
    condition_list list = {0};
    add_block(g, &list, block);
    return list;
}
