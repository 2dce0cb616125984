/* What the parts of the plugin share. */
#ifndef SET_VALUE_H
#define SET_VALUE_H

#include "kit/ops/assignment.h"

void add_lowering_pass(pf_ctx *cx);

#endif
