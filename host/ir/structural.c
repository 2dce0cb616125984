/* The only ops that the host knows. Their types are inferred in infer.c, and they are run in exec/run.c. */
#include "ir/graph.h"

const pf_op_def STRUCTURAL_OPS[STRUCTURAL_OP_COUNT] = {
    {"input", "-> value {name: string, lod_level: int = 0}", NULL, PF_OP_EFFECTS | PF_OP_NO_FOLD, NULL},
    {"output", "value -> {name: string}", NULL, PF_OP_EFFECTS | PF_OP_NO_FOLD, NULL},
    {"constant", "-> value {weight: bool = false}", NULL, PF_OP_NO_FOLD, NULL},
    {"if", "condition -> results...", NULL, PF_OP_NO_FOLD, NULL},
    {"while", "condition, initial... -> results...", NULL, PF_OP_NO_FOLD, NULL},
    {"yield", "values... ->", NULL, PF_OP_EFFECTS | PF_OP_NO_FOLD, NULL},
};

bool needs_lowering(const op_node *op)
{
    for (size_t i = 0; i < PF_COUNT(STRUCTURAL_OPS); i++)
        if (strcmp(op->name, STRUCTURAL_OPS[i].name) == 0)
            return false;
    return true;
}
