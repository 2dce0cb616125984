/* Captures the tensors that a model's values hold when it runs. */
#ifndef PF_KIT_CUT_CAPTURE_H
#define PF_KIT_CUT_CAPTURE_H

#include "kit/cut/part.h"

typedef struct {
    pf_run_options options;
    pf_tensor *tensors; /* by value; one that has not been captured has no dtype. Scratch. */
    value_list known;
    bool may_not_end; /* some inputs are generated, so a very long loop counts as a failure */
} capture;

/* Makes the parent's inputs. Sizes that differ from the declared ones change its graph, as pf_make_inputs
 * says. */
pf_status begin_capture(outline *parent, const pf_input_options *inputs, capture *held);
/* Runs as much of the parent as is needed to add these values. Leaves the parent current. */
pf_status capture_values(outline *parent, capture *held, port_list wanted);

#endif
