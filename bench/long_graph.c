/* Builds a graph of any length in which the default passes have work to do, and optimises it or saves it.
 *
 *     long_graph OPS [FILE]
 *
 * Constants are not counted as ops. Some have one reader, and some are read by every block. */
#include <pf_host.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHANNELS = 2, SIDE = 4 };

typedef struct {
    pf_ctx *cx;
    long ops, weights;
    pf_value gain, image_shape; /* shared by every block */
} builder;

static pf_value build(builder *b, const char *name, const pf_value *operands, size_t count,
                      const pf_attr *attr)
{
    b->ops++;
    return pf_build(b->cx, name, operands, count, attr, attr != NULL);
}

static pf_value unary(builder *b, const char *name, pf_value x)
{
    return build(b, name, &x, 1, NULL);
}

static pf_value binary(builder *b, const char *name, pf_value x, pf_value y)
{
    return build(b, name, (pf_value[]){x, y}, 2, NULL);
}

static pf_value scale(builder *b, pf_value x, double factor, double bias)
{
    pf_attr attr = pf_float_attr("bias", bias);
    return build(b, "scale", (pf_value[]){x, pf_constant_number(b->cx, PF_F32, factor)}, 2, &attr);
}

static pf_value transpose(builder *b, pf_value x, const int64_t perm[4])
{
    pf_attr attr = pf_ints_attr("perm", perm, 4);
    return build(b, "transpose", &x, 1, &attr);
}

/* Returns a constant that differs from every other one. */
static pf_value weight(builder *b, int rank, const int64_t *dims)
{
    pf_tensor tensor = {pf_tensor_type(PF_F32, rank, dims), NULL};
    pf_value value = pf_new_constant(b->cx, &tensor, true);
    for (size_t i = 0; tensor.data && i < (size_t)pf_element_count(&tensor.type); i++)
        pf_put_float(b->cx, &tensor, i, 0.5 + (double)(b->weights + (long)i) * 0x1p-22);
    char name[32];
    snprintf(name, sizeof name, "w%ld", b->weights++);
    pf_set_name(b->cx, value, name);
    return value;
}

static pf_value normalised_convolution(builder *b, pf_value x)
{
    const int64_t filter[] = {CHANNELS, CHANNELS, 1, 1}, channels = CHANNELS;
    x = binary(b, "conv2d", x, weight(b, 4, filter));
    pf_value bias = binary(b, "reshape", weight(b, 1, &channels), pf_constant_ints(b->cx, filter + 1, 3));
    pf_value operands[5] = {binary(b, "add", x, bias)};
    for (size_t i = 1; i < PF_COUNT(operands); i++)
        operands[i] = weight(b, 1, &channels);
    pf_attr is_test = pf_bool_attr("is_test", true);
    x = build(b, "batch_norm", operands, PF_COUNT(operands), &is_test);
    return binary(b, "multiply", x, weight(b, 0, NULL));
}

static pf_value hardswish(builder *b, pf_value x)
{
    pf_value bounded[] = {scale(b, x, 1, 3), pf_constant_number(b->cx, PF_F32, 0),
                          pf_constant_number(b->cx, PF_F32, 6)};
    return scale(b, binary(b, "multiply", x, build(b, "clip", bounded, 3, NULL)), 1.0 / 6, 0);
}

static pf_value block(builder *b, pf_value input)
{
    pf_value x = hardswish(b, normalised_convolution(b, input));
    x = transpose(b, transpose(b, x, (int64_t[]){0, 2, 3, 1}), (int64_t[]){0, 3, 1, 2});
    pf_value rows = binary(b, "reshape", x, pf_constant_ints(b->cx, (int64_t[]){0, -1}, 2));
    x = binary(b, "reshape", unary(b, "assign", rows), unary(b, "shape", input));
    pf_value once = unary(b, "tanh", x), again = unary(b, "tanh", x);
    x = binary(b, "multiply", binary(b, "add", once, again), b->gain);
    return binary(b, "reshape", binary(b, "add", x, input), b->image_shape);
}

static void build_graph(pf_ctx *cx, long ops)
{
    const int64_t image[] = {PF_UNKNOWN, CHANNELS, SIDE, SIDE}, one = 1;
    pf_attr input = pf_string_attr("name", "x"), output = pf_string_attr("name", "y");
    pf_value x = pf_result(cx, pf_create(cx, "input", NULL, 0, &input, 1, 1), 0);
    pf_set_type(cx, x, pf_tensor_type(PF_F32, 4, image));
    builder b = {.cx = cx, .image_shape = pf_constant_ints(cx, image, 4)};
    b.gain = weight(&b, 1, &one);
    while (b.ops < ops && !pf_check(cx))
        x = block(&b, x);
    pf_create(cx, "output", &x, 1, &output, 1, 0);
}

int main(int argc, char **argv)
{
    long ops = argc == 2 || argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    pf_ctx *cx = ops > 0 ? pf_host_open(NULL, 0) : NULL;
    if (!cx) {
        fprintf(stderr, "usage: long_graph OPS [FILE]\n");
        return 2;
    }
    build_graph(cx, ops);
    pf_status status = argc == 3 ? pf_save(cx, argv[2]) : pf_run_pipeline(cx, "default");
    if (status)
        fprintf(stderr, "long_graph: %s\n", pf_host_error(cx));
    pf_host_close(cx);
    return status != PF_OK;
}
