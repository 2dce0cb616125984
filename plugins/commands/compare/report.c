#include "report.h"

#include "kit/base/containers.h"

#include <math.h>
#include <pf_report.h>

static const char *verdict_name(pf_verdict verdict)
{
    return verdict == PF_AGREE ? "agree" : verdict == PF_DIFFER ? "differ" : "inconclusive";
}

void print_comparison(pf_ctx *cx, const pf_comparison *result)
{
    const char *detail =
        result->verdict != PF_AGREE
            ? result->reason
            : pf_text(cx, "%zu output%s and %zu inner value%s; the worst error is %.2g%% of its bound",
                      result->outputs, result->outputs == 1 ? "" : "s", result->inner_values,
                      result->inner_values == 1 ? "" : "s", 100 * result->worst);
    pf_say(stderr, "verify: %s on %s\n        %s", verdict_name(result->verdict), result->inputs, detail);
    const pf_blame *blame = result->blame;
    if (blame)
        pf_say(stderr, "the fault lies with %s\n        %s", blame->description, blame->reason);
    if (blame && blame->reproducer)
        pf_say(stderr, "saved a reproducer in %s; to see the fault again:\n        %s", blame->reproducer,
               pf_shell_line(cx, blame->command));
}

static json_t *optional_text(const char *text)
{
    return text ? pf_json_text(text) : NULL;
}

static json_t *json_of_culprit(const pf_blame *blame)
{
    static const char *const KINDS[] = {"pass", "writer", "passes"};
    return json_pack("{s:s, s:s*, s:o*, s:o*, s:o}", "kind", KINDS[blame->kind], "pass", blame->pass, "round",
                     blame->round ? json_integer(blame->round) : NULL, "value", optional_text(blame->value),
                     "reason", pf_json_text(blame->reason));
}

static json_t *json_of_reproducer(const pf_blame *blame)
{
    json_t *argv = json_array();
    for (size_t i = 0; i < blame->command.len; i++)
        json_array_append_new(argv, pf_json_text(blame->command.at[i]));
    return json_pack("{s:o, s:o}", "folder", pf_json_text(blame->reproducer), "command", argv);
}

const char *comparison_json(pf_ctx *cx, const pf_comparison *result)
{
    const pf_blame *blame = result->blame;
    json_t *object =
        json_pack("{s:s, s:o, s:o*, s:o, s:i, s:i, s:o, s:o*, s:o*}", "verdict",
                  verdict_name(result->verdict), "reason", pf_json_text(result->reason), "value",
                  optional_text(result->value), "inputs", pf_json_text(result->inputs), "outputs",
                  (int)result->outputs, "inner_values", (int)result->inner_values, "worst_share_of_bound",
                  isfinite(result->worst) ? json_real(result->worst) : json_null(), "culprit",
                  blame ? json_of_culprit(blame) : NULL, "reproducer",
                  blame && blame->reproducer ? json_of_reproducer(blame) : NULL);
    char *dumped = checked(cx, json_dumps(object, 0));
    const char *text = dumped ? pf_text(cx, "%s", dumped) : "";
    free(dumped);
    json_decref(object);
    return text;
}
