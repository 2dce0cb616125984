/* Parses einsum equations. Paddle's exporters split an einsum into ops of one or two operands, and always
 * write the arrow. */
#include "kit/ops/einsum.h"

#include "kit/ops/shapes.h"

#include <ctype.h>

/* A label's name is its letter. For an axis under an ellipsis, it is the number of the ellipsis's axes that
 * follow. */
typedef struct {
    pf_ctx *cx;
    const char *text, *at;
    einsum_equation *equation;
    char names[EINSUM_LABELS];
    int widest_ellipsis;
} parser;

static void reject(const parser *p, const char *reason)
{
    pf_fail(p->cx, "the equation '%s' %s", p->text, reason);
}

/* Names each axis of the next term, and returns how many there are. For the result's term, the rank is
 * PF_UNKNOWN. */
static int read_names(parser *p, int rank, char *names)
{
    size_t length = strcspn(p->at, ",-");
    int letters = 0, count = 0;
    for (size_t i = 0; i < length && letters <= PF_MAX_RANK; i++)
        letters += isalpha((unsigned char)p->at[i]) != 0;
    int spanned = rank == PF_UNKNOWN ? p->widest_ellipsis : rank - letters;
    bool fits = spanned >= 0 && letters <= PF_MAX_RANK, has_ellipsis = false;
    for (const char *end = p->at + length; fits && p->at < end; p->at++)
        if (isalpha((unsigned char)*p->at)) {
            names[count++] = *p->at;
        } else if (!has_ellipsis && strncmp(p->at, "...", 3) == 0 && letters + spanned <= PF_MAX_RANK) {
            for (int left = spanned; left--;)
                names[count++] = (char)left;
            p->widest_ellipsis = spanned > p->widest_ellipsis ? spanned : p->widest_ellipsis;
            has_ellipsis = true;
            p->at += 2;
        } else {
            fits = *p->at == ' ';
        }
    if (!fits || (rank != PF_UNKNOWN && count != rank))
        reject(p, "does not fit its operands' ranks");
    return count;
}

/* Returns the label with that name, or the next unused label if there is none. */
static int label_named(const parser *p, char name)
{
    int label = 0;
    while (label < p->equation->label_count && p->names[label] != name)
        label++;
    return label;
}

static void expect(parser *p, const char *token)
{
    if (strncmp(p->at, token, strlen(token)) == 0)
        p->at += strlen(token);
    else
        reject(p, "needs a term for each operand, and then an arrow");
}

static void read_operand(parser *p, pf_type type, einsum_term *term)
{
    char names[PF_MAX_RANK] = {0};
    term->rank = read_names(p, type.rank, names);
    for (int axis = 0; axis < term->rank && !pf_check(p->cx); axis++) {
        int label = term->labels[axis] = label_named(p, names[axis]);
        int64_t *size = &p->equation->sizes[label];
        if (label == p->equation->label_count) {
            p->names[p->equation->label_count++] = names[axis];
            *size = 1;
        }
        *size = broadcast_types(p->cx, pf_tensor_type(type.dtype, 1, size),
                                pf_tensor_type(type.dtype, 1, &type.dims[axis]))
                    .dims[0];
    }
}

static void read_result(parser *p, einsum_term *term)
{
    char names[PF_MAX_RANK] = {0};
    term->rank = read_names(p, PF_UNKNOWN, names);
    if (*p->at)
        reject(p, "has more than one result");
    for (int axis = 0; axis < term->rank; axis++) {
        term->labels[axis] = label_named(p, names[axis]);
        if (term->labels[axis] == p->equation->label_count || memchr(names, names[axis], (size_t)axis))
            reject(p, "has a letter in its result that is repeated, or that no operand has");
    }
}

bool read_equation(pf_ctx *cx, pf_op op, einsum_equation *equation)
{
    const char *text = pf_attr_string(cx, op, "equation");
    parser p = {.cx = cx, .text = text, .at = text, .equation = equation};
    size_t count = pf_operand_count(cx, op);
    *equation = (einsum_equation){0};
    if (count < 1 || count > 2)
        pf_fail(cx, "it has %zu operands, not 1 or 2", count);
    for (size_t i = 0; i < count && !pf_check(cx); i++) {
        if (pf_operand_type(cx, op, i).rank == PF_UNKNOWN)
            return false;
        read_operand(&p, pf_operand_type(cx, op, i), &equation->operands[i]);
        expect(&p, i + 1 < count ? "," : "->");
    }
    if (!pf_check(cx))
        read_result(&p, &equation->result);
    return !pf_check(cx);
}
