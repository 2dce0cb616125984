/* Prints the text form. */
#include "base/map.h"
#include "ir/graph.h"
#include "ir/scan.h"
#include "ir/text.h"

#include <inttypes.h>

typedef struct {
    pf_ctx *cx;
    FILE *out;
    uint32_t *numbers; /* by value: which of those with its name it is, from 1 */
    bool with_offsets;
    size_t weight_bytes;
} printer;

static void print_string(FILE *out, const char *bytes, size_t length)
{
    fputc('"', out);
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)bytes[i];
        fprintf(out, c < ' ' || c > '~' || c == '"' || c == '\\' ? "\\%02X" : "%c", c);
    }
    fputc('"', out);
}

static void print_name(FILE *out, const char *name)
{
    if (is_plain_name(name))
        fputs(name, out);
    else
        print_string(out, name, strlen(name));
}

/* The fewest digits that read back as the same number, in a form that is never taken for an integer. */
static void print_float(FILE *out, double number, bool single)
{
    char text[40];
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        double back = strtod(text, NULL);
        if ((single ? (float)back : back) == number)
            break;
    }
    fprintf(out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

void print_literal(FILE *out, const pf_attr *attr)
{
    if (attr->kind == PF_ATTR_BOOL) {
        fputs(attr->integer ? "true" : "false", out);
    } else if (attr->kind == PF_ATTR_INT) {
        fprintf(out, "%" PRId64, attr->integer);
    } else if (attr->kind == PF_ATTR_FLOAT) {
        print_float(out, attr->real, false);
    } else if (attr->kind == PF_ATTR_DTYPE) {
        fputs(dtype_name((pf_dtype)attr->integer), out);
    } else if (attr->kind == PF_ATTR_STRING) {
        print_string(out, attr->items, attr->len);
    } else {
        fputc('[', out);
        for (size_t i = 0; i < attr->len; i++) {
            fputs(i ? ", " : "", out);
            if (attr->kind == PF_ATTR_INTS)
                fprintf(out, "%" PRId64, ((const int64_t *)attr->items)[i]);
            else
                print_float(out, ((const double *)attr->items)[i], false);
        }
        fputc(']', out);
    }
}

static void print_attrs(FILE *out, const op_node *op)
{
    for (size_t i = 0; i < op->attr_count; i++) {
        fputs(i ? ", " : " {", out);
        print_name(out, op->attrs[i].name);
        fputs(" = ", out);
        print_literal(out, &op->attrs[i]);
    }
    fputs(op->attr_count ? "}" : "", out);
}

static void print_value(printer *p, uint32_t id)
{
    const char *name = value_at(host(p->cx)->graph, id)->name;
    fputc(id ? '%' : '_', p->out);
    if (*name)
        print_name(p->out, name);
    if (id && (!*name || p->numbers[id] > 1))
        fprintf(p->out, *name ? "#%u" : "%u", p->numbers[id]);
}

static void print_type(printer *p, uint32_t value)
{
    arena mark = host(p->cx)->scratch;
    fputs(pf_type_text(p->cx, pf_type_of(p->cx, (pf_value){value})), p->out);
    arena_rewind(&host(p->cx)->scratch, mark);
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
    enum { FEW_ELEMENTS = 64 };
    pf_tensor tensor = {pf_type_of(p->cx, value), NULL};
    pf_bytes bytes = pf_constant_bytes(p->cx, value);
    bool weight = pf_is_weight(p->cx, value);
    fputs(weight ? "weight" : "constant", p->out);
    if (weight && bytes.at && p->with_offsets) {
        size_t offset =
            (p->weight_bytes + TEXT_WEIGHT_ALIGNMENT - 1) / TEXT_WEIGHT_ALIGNMENT * TEXT_WEIGHT_ALIGNMENT;
        fprintf(p->out, " @%zu", offset);
        p->weight_bytes = offset + bytes.len;
    } else if ((!weight || pf_element_count(&tensor.type) <= FEW_ELEMENTS) &&
               pf_known(p->cx, value, &tensor)) {
        fputc(' ', p->out);
        print_elements(p, &tensor);
    }
}

static void print_ops(printer *p, uint32_t block, int depth);

static void print_block(printer *p, uint32_t id, int depth)
{
    id_range arguments = block_at(host(p->cx)->graph, id)->arguments;
    fputs(" block", p->out);
    for (uint32_t i = 0; i < arguments.count; i++) {
        fputs(i ? ", " : "(", p->out);
        print_value(p, arguments.first + i);
        fputs(": ", p->out);
        print_type(p, arguments.first + i);
    }
    fputs(arguments.count ? ") {\n" : " {\n", p->out);
    print_ops(p, id, depth + 1);
    fprintf(p->out, "%*s}", 2 * depth, "");
}

static void print_op(printer *p, const op_node *op, int depth)
{
    const graph *g = host(p->cx)->graph;
    fprintf(p->out, "%*s", 2 * depth, "");
    for (uint32_t i = 0; i < op->results.count; i++) {
        print_value(p, op->results.first + i);
        fputs(i + 1 < op->results.count ? ", " : " = ", p->out);
    }
    if (op->constant) {
        print_constant(p, (pf_value){op->results.first});
    } else {
        print_name(p->out, op->name);
        for (uint32_t i = 0; i < op->operands.count; i++) {
            fputs(i ? ", " : "(", p->out);
            print_value(p, operand_id(g, op, i));
        }
        fputs(op->operands.count ? ")" : "", p->out);
        print_attrs(p->out, op);
    }
    for (uint32_t i = 0; i < op->results.count; i++) {
        fputs(i ? ", " : " : ", p->out);
        print_type(p, op->results.first + i);
    }
    for (uint32_t block = op->first_block; block; block = block_at(g, block)->next)
        print_block(p, block, depth);
    fputc('\n', p->out);
}

static void print_ops(printer *p, uint32_t block, int depth)
{
    const graph *g = host(p->cx)->graph;
    EACH_OP(g, id, block)
        print_op(p, op_at(g, id), depth);
}

static void number_range(printer *p, map *latest, id_range values)
{
    for (uint32_t id = values.first; id < values.first + values.count; id++) {
        const char *name = value_at(host(p->cx)->graph, id)->name;
        const uint32_t *previous = map_get(latest, name);
        p->numbers[id] = previous ? *previous + 1 : 1;
        map_put(p->cx, latest, name, &p->numbers[id]);
    }
}

/* Numbers go by position, not by id, so that equal graphs print alike whatever their history. */
static void number_values(printer *p)
{
    const graph *g = host(p->cx)->graph;
    map latest = {0};
    PF_EACH_OP_DEEP(p->cx, op, pf_root(p->cx)) {
        number_range(p, &latest, op_at(g, op.id)->results);
        for (uint32_t block = op_at(g, op.id)->first_block; block; block = block_at(g, block)->next)
            number_range(p, &latest, block_at(g, block)->arguments);
    }
    map_free(&latest);
}

pf_status print_graph(pf_ctx *cx, FILE *out, const char *weight_file)
{
    const graph *g = host(cx)->graph;
    printer p = {cx, out, heap_alloc(cx, g->tables[VALUES].len, sizeof *p.numbers), weight_file != NULL, 0};
    if (!p.numbers)
        return PF_FAILED;
    number_values(&p);
    fprintf(out, "pfir %d", TEXT_VERSION);
    print_attrs(out, op_at(g, ROOT_ID));
    if (weight_file) {
        fputs("\nweights ", out);
        print_string(out, weight_file, strlen(weight_file));
    }
    fputc('\n', out);
    print_ops(&p, BODY_ID, 0);
    free(p.numbers);
    return pf_check(cx);
}
