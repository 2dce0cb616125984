/* Ways to say one op in others. */
#ifndef FIT_TARGET_REWRITES_H
#define FIT_TARGET_REWRITES_H

#include "support/passes/build.h"
#include "target.h"

/* Builds an op's results before it. False, having built nothing, where it does not apply. */
typedef bool (*builder)(pf_ctx *cx, pf_op op, pf_value *results);

typedef struct {
    const char *op;
    /* Without a builder, the formula of the one result. With one, the ops that it makes, other than those of
     * shape arithmetic. Either way, a rewrite is tried only if the target takes all that this names, or has
     * it rewritten. */
    const char *text;
    builder build;
    bool (*applies)(pf_ctx *cx, pf_op op); /* NULL: always */
} rewrite;

/* Each ends in a blank row. */
extern const rewrite ARITHMETIC_REWRITES[], LAYER_REWRITES[], SHAPE_REWRITES[], OLD_FORM_REWRITES[],
    FORM_REWRITES[];

/* rewrite_old_forms.c: a builder for the older multiclass_nms ops. `counts` may be none. */
bool build_newest_nms(pf_ctx *cx, pf_op op, pf_value counts, pf_value *results);

/* rewrite_forms.c: gives a window the format's rule for bounds, where that changes nothing. */
bool take_formats_bounds(const target *t, pf_op op);

/* formula.c. A formula is a number, one of the op's numeric attributes, one of the values x, y and z, or
 * an op on formulas, as in add(x, 1). Numbers take x's dtype, and so does cast(). Operands broadcast, but
 * those of where() only up to x's shape. */
pf_value build_formula(pf_ctx *cx, pf_op op, const char *text, const pf_value *values);
/* A constant that broadcasts against x without changing its rank. */
pf_value build_scalar_like(pf_ctx *cx, pf_value x, double number);

/* copies.c */
value_list operands_of(pf_ctx *cx, pf_op op);
attr_list attrs_of(pf_ctx *cx, pf_op op, const char *less);
/* An op like this one, under another name, with these operands and with its attributes, less those named. */
pf_op build_like(pf_ctx *cx, pf_op op, const char *name, const pf_value *operands, size_t count,
                 const char *less, size_t results);

#endif
