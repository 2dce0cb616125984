/* Tells the outcome of a comparison, in words and as JSON. */
#include "compare/compare.h"

#include <math.h>

static const char *verdict_name(verdict outcome)
{
    return outcome == AGREE ? "agree" : outcome == DIFFER ? "differ" : "inconclusive";
}

void print_comparison(const comparison *result)
{
    if (result->outcome == AGREE)
        pf_say(
            stderr,
            "verify: agree on %s\n        %zu output%s and %zu inner value%s; the worst error is %.2g%% of "
            "its bound",
            result->inputs, result->outputs, result->outputs == 1 ? "" : "s", result->inner_values,
            result->inner_values == 1 ? "" : "s", 100 * result->worst);
    else
        pf_say(stderr, "verify: %s on %s\n        %s", verdict_name(result->outcome), result->inputs,
               result->reason);
}

json_t *json_of_comparison(const comparison *result)
{
    return json_pack("{s:s, s:o, s:o*, s:o, s:i, s:i, s:o}", "verdict", verdict_name(result->outcome),
                     "reason", pf_json_text(result->reason), "value",
                     result->value ? pf_json_text(result->value) : NULL, "inputs",
                     pf_json_text(result->inputs), "outputs", (int)result->outputs, "inner_values",
                     (int)result->inner_values, "worst_share_of_bound",
                     isfinite(result->worst) ? json_real(result->worst) : json_null());
}
