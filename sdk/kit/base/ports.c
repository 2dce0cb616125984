#include "kit/base/ports.h"

port_list ports_of(pf_ctx *cx, const char *kind)
{
    port_list ports = {0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, kind)) {
            pf_value value = pf_result_count(cx, op) ? pf_result(cx, op, 0) : pf_operand(cx, op, 0);
            PUSH(cx, ports, (port){value, pf_attr_string(cx, op, "name"), op});
        }
    return ports;
}

value_list named_values(pf_ctx *cx)
{
    value_list values = {0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; i < pf_result_count(cx, op); i++)
            if (*pf_name(cx, pf_result(cx, op, i)))
                PUSH(cx, values, pf_result(cx, op, i));
    return values;
}
