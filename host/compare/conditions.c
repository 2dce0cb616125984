/* Follows a branch's or a loop's condition back through the logic, to the comparisons that decide it. */
#include "compare/conditions.h"

enum { MOST_DEPTH = 8 };

static const struct {
    const char *op;
    relation when_true, when_false;
    bool swapped; /* when true; an inequality that is false reads the other way round */
} COMPARISONS[] = {
    {"greater_than", ABOVE, AT_LEAST},
    {"greater_equal", AT_LEAST, ABOVE},
    {"less_than", ABOVE, AT_LEAST, true},
    {"less_equal", AT_LEAST, ABOVE, true},
    {"equal", EQUAL, UNEQUAL},
    {"not_equal", UNEQUAL, EQUAL},
};

static bool is_one_of(const op_node *op, const char *const *names)
{
    while (op->name && *names && strcmp(op->name, *names) != 0)
        names++;
    return op->name && *names;
}

static void add_conditions(const graph *g, condition_list *list, uint32_t reader, uint32_t operand,
                           bool truth, int depth)
{
    static const char *const NEGATIONS[] = {"logical_not", "bitwise_not", NULL};
    static const char *const JOINS[] = {"logical_and", "logical_or", "bitwise_and", "bitwise_or", NULL};
    static const char *const CARRIERS[] = {"assign",    "cast", "reshape", "squeeze",
                                           "unsqueeze", "any",  "all",     NULL};
    uint32_t value = operand_id(g, op_at(g, reader), operand), id = value_at(g, value)->op;
    const op_node *op = op_at(g, id);
    bool negates = is_one_of(op, NEGATIONS), joins = is_one_of(op, JOINS);
    if (depth < MOST_DEPTH && (negates || joins || is_one_of(op, CARRIERS))) {
        for (uint32_t i = 0; i < (joins ? 2 : 1); i++)
            add_conditions(g, list, id, i, truth != negates, depth + 1);
        return;
    }
    condition found = {truth ? UNEQUAL : EQUAL, value, 0, reader};
    for (size_t i = 0; op->name && i < PF_COUNT(COMPARISONS); i++)
        if (strcmp(op->name, COMPARISONS[i].op) == 0) {
            bool swapped = COMPARISONS[i].swapped == truth;
            found = (condition){truth ? COMPARISONS[i].when_true : COMPARISONS[i].when_false,
                                operand_id(g, op, swapped), operand_id(g, op, !swapped), id};
        }
    if (list->len < MOST_CONDITIONS)
        list->at[list->len++] = found;
}

static void add_block(const graph *g, condition_list *list, uint32_t block)
{
    if (block == BODY_ID)
        return;
    uint32_t op = block_at(g, block)->parent;
    add_block(g, list, op_at(g, op)->parent);
    add_conditions(g, list, op, 0, op_at(g, op)->first_block == block, 0);
}

condition_list conditions_of(const graph *g, uint32_t block)
{
    condition_list list = {0};
    add_block(g, &list, block);
    return list;
}
