/* inputs: provides pf_make_inputs. */
#include "kit/base/containers.h"
#include "kit/inputs/declare.h"
#include "kit/inputs/generate.h"

#include <pf_inputs.h>

static const pf_tensor *make(pf_ctx *cx, const pf_input_options *given, size_t size)
{
    pf_input_options options;
    copy_sized(&options, sizeof options, given, size);
    const pf_tensor *tensors = generate_inputs(cx, &options, DEFAULT_RECIPE);
    return tensors && !declare_given_sizes(cx, tensors) ? tensors : NULL;
}

PF_PLUGIN(cx)
{
    static const pf_inputs TABLE = {sizeof TABLE, make};
    pf_add_extension(cx, PF_INPUTS_EXTENSION, &TABLE);
}
