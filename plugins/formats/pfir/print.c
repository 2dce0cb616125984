/* Prints the text form, and writes the weight file that goes with it. */
#include "kit/text/print.h"

#include "kit/base/containers.h"
#include "kit/base/text_files.h"
#include "pfir.h"

#include <inttypes.h>

enum { WEIGHT_ALIGNMENT = 64, MOST_INLINE_ELEMENTS = 64 };

typedef struct {
    pf_ctx *cx;
    FILE *out;
    uint32_t *numbers;       /* by value: its place among the values of the same name, from 1 */
    table latest;            /* by name: the entry of `numbers` that was filled last */
    LIST(pf_bytes) weights;  /* those whose elements are known, in the order printed */
    const char *weight_file; /* NULL: weights get no offsets */
    size_t weight_bytes;     /* the end of the last weight that was given an offset */
} printer;

static size_t padding_after(size_t size)
{
    return -size % WEIGHT_ALIGNMENT;
}

static void print_attrs(printer *p, pf_op op)
{
    size_t i = 0;
    for (pf_attr attr; (attr = pf_attr_at(p->cx, op, i)).kind; i++) {
        fputs(i ? ", " : " {", p->out);
        print_name(p->out, attr.name);
        fputs(" = ", p->out);
        print_literal(p->out, &attr);
    }
    fputs(i ? "}" : "", p->out);
}

static void print_value(printer *p, pf_value value)
{
    const char *name = pf_name(p->cx, value);
    fputc(value.id ? '%' : '_', p->out);
    if (*name)
        print_name(p->out, name);
    if (value.id && (!*name || p->numbers[value.id] > 1))
        fprintf(p->out, *name ? "#%u" : "%u", p->numbers[value.id]);
}

static void print_type(printer *p, pf_value value)
{
    fputs(pf_type_text(p->cx, pf_type_of(p->cx, value)), p->out);
}

static void print_elements(printer *p, const pf_tensor *tensor)
{
    pf_dtype dtype = tensor->type.dtype;
    if (!pf_is_float(dtype) && !pf_is_integer(dtype)) {
        print_string(p->out, tensor->data, pf_byte_count(&tensor->type));
        return;
    }
    fputc('[', p->out);
    for (size_t i = 0; i < (size_t)pf_element_count(&tensor->type); i++) {
        fputs(i ? ", " : "", p->out);
        if (pf_is_float(dtype))
            print_float(p->out, pf_get_float(p->cx, tensor, i), dtype != PF_F64);
        else if (dtype == PF_U64)
            fprintf(p->out, "%" PRIu64, (uint64_t)pf_get_int(p->cx, tensor, i));
        else
            fprintf(p->out, "%" PRId64, pf_get_int(p->cx, tensor, i));
    }
    fputc(']', p->out);
}

static void print_constant(printer *p, pf_value value)
{
    pf_tensor tensor = {pf_type_of(p->cx, value), NULL};
    pf_bytes bytes = pf_constant_bytes(p->cx, value);
    bool weight = pf_is_weight(p->cx, value);
    fputs(weight ? "weight" : "constant", p->out);
    if (weight && bytes.at && p->weight_file) {
        size_t offset = p->weight_bytes + padding_after(p->weight_bytes);
        fprintf(p->out, " @%zu", offset);
        p->weight_bytes = offset + bytes.len;
    } else if ((!weight || pf_element_count(&tensor.type) <= MOST_INLINE_ELEMENTS) &&
               pf_known(p->cx, value, &tensor)) {
        fputc(' ', p->out);
        print_elements(p, &tensor);
    }
}

static void print_op(printer *p, pf_op op, int depth);

static void print_block(printer *p, pf_block block, int depth)
{
    size_t arguments = pf_argument_count(p->cx, block);
    fputs(" block", p->out);
    for (size_t i = 0; i < arguments; i++) {
        fputs(i ? ", " : "(", p->out);
        print_value(p, pf_argument(p->cx, block, i));
        fputs(": ", p->out);
        print_type(p, pf_argument(p->cx, block, i));
    }
    fputs(arguments ? ") {\n" : " {\n", p->out);
    PF_EACH_OP(p->cx, op, block)
        print_op(p, op, depth + 1);
    fprintf(p->out, "%*s}", 2 * depth, "");
}

static void print_op(printer *p, pf_op op, int depth)
{
    pf_ctx *cx = p->cx;
    size_t results = pf_result_count(cx, op), operands = pf_operand_count(cx, op);
    fprintf(p->out, "%*s", 2 * depth, "");
    for (size_t i = 0; i < results; i++) {
        print_value(p, pf_result(cx, op, i));
        fputs(i + 1 < results ? ", " : " = ", p->out);
    }
    if (results == 1 && pf_op_is(cx, op, "constant")) {
        print_constant(p, pf_result(cx, op, 0));
    } else {
        print_name(p->out, pf_op_name(cx, op));
        for (size_t i = 0; i < operands; i++) {
            fputs(i ? ", " : "(", p->out);
            print_value(p, pf_operand(cx, op, i));
        }
        fputs(operands ? ")" : "", p->out);
        print_attrs(p, op);
    }
    for (size_t i = 0; i < results; i++) {
        fputs(i ? ", " : " : ", p->out);
        print_type(p, pf_result(cx, op, i));
    }
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        print_block(p, pf_block_at(cx, op, i), depth);
    fputc('\n', p->out);
}

static void print_file(FILE *out, void *arg)
{
    printer *p = arg;
    p->out = out;
    fprintf(out, "pfir %d", TEXT_VERSION);
    print_attrs(p, pf_root(p->cx));
    if (p->weight_file) {
        fputs("\nweights ", out);
        print_string(out, p->weight_file, strlen(p->weight_file));
    }
    fputc('\n', out);
    PF_EACH_OP(p->cx, op, pf_body(p->cx))
        print_op(p, op, 0);
}

/* Numbers go by position, not by id, so that equal graphs print alike whatever their history. */
static void number_value(printer *p, pf_value value)
{
    const char *name = pf_name(p->cx, value);
    const uint32_t *previous = table_get(&p->latest, name);
    p->numbers[value.id] = previous ? *previous + 1 : 1;
    table_put(p->cx, &p->latest, name, &p->numbers[value.id]);
}

/* Numbers the values and lists the weights, in the bodies of regions too. */
static void survey(printer *p, pf_op op)
{
    pf_ctx *cx = p->cx;
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        number_value(p, pf_result(cx, op, i));
    if (pf_is_weight_op(cx, op) && pf_constant_bytes(cx, pf_result(cx, op, 0)).at)
        PUSH(cx, p->weights, pf_constant_bytes(cx, pf_result(cx, op, 0)));
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        for (size_t j = 0; j < pf_argument_count(cx, pf_block_at(cx, op, i)); j++)
            number_value(p, pf_argument(cx, pf_block_at(cx, op, i), j));
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        PF_EACH_OP(cx, inner, pf_block_at(cx, op, i))
            survey(p, inner);
}

static pf_status start_printer(pf_ctx *cx, printer *p)
{
    *p = (printer){cx, .numbers = pf_alloc(cx, pf_id_limit(cx), sizeof *p->numbers)};
    if (p->numbers)
        survey(p, pf_root(cx));
    return pf_check(cx);
}

const char *print_graph(pf_ctx *cx)
{
    printer p;
    return start_printer(cx, &p) ? "" : printed_text(cx, print_file, &p).at;
}

/* Lays the weights out at the offsets that print_constant gives them. */
static void write_weights(const printer *p, const char *path)
{
    static const char PADDING[WEIGHT_ALIGNMENT];
    size_t written = 0;
    pf_create_file(p->cx, path);
    for (size_t i = 0; i < p->weights.len; i++) {
        pf_write(p->cx, PADDING, padding_after(written));
        pf_write(p->cx, p->weights.at[i].at, p->weights.at[i].len);
        written += padding_after(written) + p->weights.at[i].len;
    }
}

pf_status write_graph(pf_ctx *cx, const char *path)
{
    printer p;
    if (start_printer(cx, &p))
        return PF_FAILED;
    if (p.weights.len) {
        const char *name = file_name_in(path), *dot = strrchr(name, '.');
        p.weight_file = pf_text(cx, "%.*s.pfweights", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
        write_weights(&p, path_beside(cx, path, p.weight_file));
    }
    pf_bytes text = printed_text(cx, print_file, &p);
    pf_create_file(cx, path);
    return pf_write(cx, text.at, text.len);
}
