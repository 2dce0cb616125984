#include "request/ports.h"

port_list ports_of(pf_ctx *cx, const char *kind)
{
    size_t count = 0;
    PF_EACH_OP(cx, op, pf_body(cx))
        count += pf_op_is(cx, op, kind);
    port_list ports = {pf_alloc(cx, count, sizeof(port)), 0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (ports.at && pf_op_is(cx, op, kind))
            ports.at[ports.len++] =
                (port){pf_attr_string(cx, op, "name"),
                       pf_result_count(cx, op) ? pf_result(cx, op, 0) : pf_operand(cx, op, 0)};
    return ports;
}

value_list named_values(pf_ctx *cx)
{
    value_list values = {pf_alloc(cx, pf_id_limit(cx), sizeof(pf_value)), 0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; values.at && i < pf_result_count(cx, op); i++)
            if (*pf_name(cx, pf_result(cx, op, i)))
                values.at[values.len++] = pf_result(cx, op, i);
    return values;
}
