/* What gathers and scatters share. */
#ifndef PF_KIT_INDEXING_H
#define PF_KIT_INDEXING_H

#include "cpu/reference/selection.h"

#include <pf.h>

/* Takes the last axis off a view of coordinates, and makes a view for each place along it. */
int split_coordinates(pfk_view *all, pfk_view *each);
/* Anything can be assigned to its own kind, but only numbers are combined or converted. */
pf_status accept_put(pf_ctx *cx, pf_op op, bool combines);
/* Fails the context if a reference kernel found an index out of range. */
pf_status report_bad_index(pf_ctx *cx, pfk_bad_index bad);
/* The run of embedding and lookup_table. The op's padding_idx gives zeros, and an id out of range fails. */
pf_status look_up_rows(pf_ctx *cx, const pf_call *call, const pf_tensor *table, const pf_tensor *ids);

#endif
