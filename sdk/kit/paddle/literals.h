/* Constants that files hold in ops and attributes, rather than in the weight file. */
#ifndef PF_KIT_PADDLE_LITERALS_H
#define PF_KIT_PADDLE_LITERALS_H

#include <pf.h>

/* A filled tensor with more elements than this is read as the op `full`, and never spread out in memory. */
enum { LARGEST_FILLED_CONSTANT = 1024 };

bool is_small_and_numeric(const pf_type *type);
/* Whether a list has one number for each element of a numeric tensor. */
bool can_be_listed(const pf_type *type, pf_attr elements);
/* `elements` is a number, which fills the tensor, or a list of them all. */
pf_value constant_of_attr(pf_ctx *cx, pf_type type, pf_attr elements);
/* A number as a constant of shape [1], or a list of integers as a vector. */
pf_value operand_of_attr(pf_ctx *cx, pf_attr literal);

/* A tensor's elements as ints or floats. Scratch. */
pf_attr elements_of(pf_ctx *cx, const pf_tensor *tensor);
/* Its first element as an int or a float, or 0 if it is empty. */
pf_attr first_element_of(pf_ctx *cx, const pf_tensor *tensor);
bool is_uniform(const pf_tensor *tensor);
/* Whether a value is a constant that must go to the weight file. */
bool is_stored_as_weight(pf_ctx *cx, pf_value value);

#endif
