/* The ops that ONNX has under another name, with the same operands and meaning. */
#include "messages.h"

// clang-format off
static const struct {
    const char *op, *type;
} PLAIN_OPS[] = {
    {"abs", "Abs"}, {"acos", "Acos"}, {"acosh", "Acosh"}, {"asin", "Asin"}, {"asinh", "Asinh"}, {"atan", "Atan"},
    {"atanh", "Atanh"}, {"ceil", "Ceil"}, {"cos", "Cos"}, {"cosh", "Cosh"}, {"erf", "Erf"}, {"exp", "Exp"},
    {"floor", "Floor"}, {"log", "Log"}, {"reciprocal", "Reciprocal"}, {"relu", "Relu"}, {"sigmoid", "Sigmoid"},
    {"sign", "Sign"}, {"sin", "Sin"}, {"sinh", "Sinh"}, {"softsign", "Softsign"}, {"sqrt", "Sqrt"}, {"tan", "Tan"},
    {"tanh", "Tanh"}, {"hardswish", "HardSwish"}, {"isnan", "IsNaN"}, {"det", "Det"},

    {"add", "Add"}, {"subtract", "Sub"}, {"multiply", "Mul"}, {"divide", "Div"},

    {"equal", "Equal"}, {"greater_than", "Greater"}, {"greater_equal", "GreaterOrEqual"}, {"less_than", "Less"},
    {"less_equal", "LessOrEqual"},

    {"logical_and", "And"}, {"logical_or", "Or"}, {"logical_xor", "Xor"}, {"logical_not", "Not"},
    {"bitwise_and", "BitwiseAnd"}, {"bitwise_or", "BitwiseOr"}, {"bitwise_xor", "BitwiseXor"},
    {"bitwise_not", "BitwiseNot"},
};
// clang-format on

const char *plain_type_of_op(const char *op)
{
    for (size_t i = 0; i < PF_COUNT(PLAIN_OPS); i++)
        if (strcmp(PLAIN_OPS[i].op, op) == 0)
            return PLAIN_OPS[i].type;
    return NULL;
}

const char *plain_op_of_type(const char *type)
{
    for (size_t i = 0; i < PF_COUNT(PLAIN_OPS); i++)
        if (strcmp(PLAIN_OPS[i].type, type) == 0)
            return PLAIN_OPS[i].op;
    return NULL;
}
