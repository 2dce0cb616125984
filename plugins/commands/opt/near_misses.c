/* `opt --why`: reports the ops that a pass declined, grouped by reason. */
#include "kit/base/json.h"
#include "opt.h"

void log_near_miss(pf_ctx *cx, json_t *log, pf_op op, const char *reason)
{
    json_t *entry = json_pack("[I, o]", (json_int_t)op.id, reason ? pf_json_text(reason) : json_null());
    if (json_array_append_new(log, entry) != 0)
        pf_fail_out_of_memory(cx);
}

static pf_op logged_op(const json_t *entry)
{
    return (pf_op){(uint32_t)json_integer_value(json_array_get(entry, 0))};
}

json_t *json_of_near_misses(pf_ctx *cx, const json_t *log)
{
    size_t i,
        *first_valid = pf_alloc(cx, pf_id_limit(cx), sizeof *first_valid); /* by op: an index in the log */
    json_t *list = json_array(), *entry;
    if (!first_valid)
        return list;
    json_array_foreach(log, i, entry)
        if (json_is_null(json_array_get(entry, 1)) && pf_op_exists(cx, logged_op(entry)))
            first_valid[logged_op(entry).id] = i + 1;
    json_array_foreach(log, i, entry) {
        pf_op op = logged_op(entry);
        if (!pf_op_exists(cx, op) || i < first_valid[op.id])
            continue;
        const char *result = pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : "";
        json_array_append_new(list, json_pack("{s:o, s:o, s:o, s:O}", "op", pf_json_text(pf_op_name(cx, op)),
                                              "result", pf_json_text(result), "description",
                                              pf_json_text(pf_describe(cx, op)), "reason",
                                              json_array_get(entry, 1)));
    }
    return list;
}

void print_near_misses(const char *pass, const json_t *list)
{
    size_t i, count = json_array_size(list);
    json_t *by_reason = json_object(), *miss, *alike;
    const char *reason;
    if (list)
        pf_say(stderr, "%s had %zu near miss%s", pass, count, count == 1 ? "" : "es");
    else
        pf_say(stderr, "%s did not run", pass);
    json_array_foreach(list, i, miss)
        json_array_append(member_or_new(by_reason, string_at(miss, "reason"), json_array), miss);
    json_object_foreach(by_reason, reason, alike) {
        pf_say(stderr, "    %s", reason);
        json_array_foreach(alike, i, miss)
            pf_say(stderr, "        %s", string_at(miss, "description"));
    }
    json_decref(by_reason);
}
