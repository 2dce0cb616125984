/* ops_graph: message passing for graph networks, as gathers and scatters. docs/plugins.md explains the
 * columns. */
#include "kit/base/containers.h"
#include "kit/passes/composite.h"

/* Combines the messages that go to each of `count` nodes. A node without any gets zeros. */
static pf_value build_received(pf_ctx *cx, pf_op op, const char *attr, pf_value messages, pf_value nodes,
                               pf_value count)
{
    const char *kind = pf_attr_string(cx, op, attr);
    int rank = rank_of_value(cx, messages);
    pf_value sizes[PF_MAX_RANK] = {count}, zero = build_scalar_like(cx, messages, 0);
    if (!has_word("SUM MEAN MAX MIN", kind))
        pf_fail(cx, "%s is '%s', not SUM, MEAN, MAX or MIN", attr, kind);
    for (int axis = 1; axis < rank; axis++)
        sizes[axis] = build_size(cx, messages, axis);
    pf_value zeros = build_expand(cx, zero, sizes, rank);
    nodes = build_flat(cx, nodes);
    if (has_word("MAX MIN", kind)) {
        pf_value places = build_expand_like(cx, build_along(cx, nodes, 0, rank), messages);
        assume_nonnegative(cx, places);
        pf_attr reduce = pf_string_attr("reduce", strcmp(kind, "MAX") == 0 ? "amax" : "amin");
        return BUILD_WITH(cx, "put_along_axis",
                          ATTRS(pf_int_attr("axis", 0), reduce, pf_bool_attr("include_self", false)), zeros,
                          places, messages);
    }
    assume_nonnegative(cx, nodes);
    pf_value sums = BUILD(cx, "index_add", zeros, nodes, messages);
    if (strcmp(kind, "SUM") == 0)
        return sums;
    pf_value counts = BUILD(cx, "index_add", build_expand(cx, zero, &count, 1), nodes,
                            build_full_like(cx, nodes, dtype_of_value(cx, messages), 1));
    return EXPRESSION(cx, "divide(sums, maximum(counts, 1))", sums, build_along(cx, counts, 0, rank));
}

static pf_value build_sent(pf_ctx *cx, pf_op op, size_t features, size_t nodes)
{
    require_rank(cx, op, features, 1, PF_MAX_RANK);
    return build_take(cx, pf_operand(cx, op, features), build_flat(cx, pf_operand(cx, op, nodes)), 0);
}

/* The axes after the first broadcast, as if that one were not there. */
static pf_value build_messages(pf_ctx *cx, pf_op op, pf_value x, pf_value y)
{
    const char *kind = pf_attr_string(cx, op, "message_op");
    if (!has_word("ADD MUL", kind))
        pf_fail(cx, "message_op is '%s', not ADD or MUL", kind);
    while (!pf_check(cx) && (rank_of_value(cx, x) < rank_of_value(cx, y) || rank_of_value(cx, x) == 1))
        x = build_unsqueeze(cx, x, 1);
    while (!pf_check(cx) && rank_of_value(cx, y) < rank_of_value(cx, x))
        y = build_unsqueeze(cx, y, 1);
    return build_binary(cx, strcmp(kind, "ADD") == 0 ? "add" : "multiply", x, y);
}

static void decompose_send_recv(pf_ctx *cx, pf_op op, pf_value *results)
{
    size_t has_edges = pf_op_is(cx, op, "send_ue_recv");
    pf_value messages = build_sent(cx, op, 0, 1 + has_edges);
    if (has_edges && require_rank(cx, op, 1, 1, PF_MAX_RANK))
        messages = build_messages(cx, op, messages, pf_operand(cx, op, 1));
    pf_value count = EXPRESSION(cx, "where(greater_than(wanted, 0), wanted, rows)",
                                build_item(cx, pf_operand(cx, op, 3 + has_edges), 0),
                                build_size(cx, pf_operand(cx, op, 0), 0));
    results[0] = build_received(cx, op, "reduce_op", messages, pf_operand(cx, op, 2 + has_edges), count);
}

static void decompose_send_uv(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value sources = build_sent(cx, op, 0, 2);
    results[0] = build_messages(cx, op, sources, build_sent(cx, op, 1, 3));
}

/* The ids are sorted, so the last tells how many segments there are. */
static void decompose_segment_pool(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value ids = build_flat(cx, pf_operand(cx, op, 1));
    pf_value count =
        EXPRESSION(cx, "add(last, 1)", build_cast(cx, build_reduction(cx, "max", ids, 0, true), PF_I64));
    if (require_rank(cx, op, 0, 1, PF_MAX_RANK))
        results[0] = build_received(cx, op, "pooltype", pf_operand(cx, op, 0), ids, count);
}

// clang-format off
#define MESSAGE "message_op: string = \"ADD\""
#define REDUCE "reduce_op: string = \"SUM\""
#define EDGES "Src_index, Dst_index, Out_size|out_size:i64s=0)"
#define RECEIVED " -> Out, ~Dst_count:2"

static const pf_op_def OPS[] = {
    COMPOSITE("segment_pool", "x, ids -> out {pooltype: string = \"SUM\"}", decompose_segment_pool,
              "pir segment_pool -> Out, ~SummedIds:0; legacy segment_pool(X, SegmentIds) -> Out, ~SummedIds:0"),
    COMPOSITE("send_u_recv", "x, sources, targets, count -> out {" REDUCE "}", decompose_send_recv,
              "pir send_u_recv" RECEIVED "; legacy graph_send_recv(X, " EDGES RECEIVED),
    COMPOSITE("send_ue_recv", "x, edges, sources, targets, count -> out {" MESSAGE ", " REDUCE "}", decompose_send_recv,
              "pir send_ue_recv" RECEIVED "; legacy graph_send_ue_recv(X, Y, " EDGES RECEIVED),
    COMPOSITE("send_uv", "x, y, sources, targets -> out {" MESSAGE "}", decompose_send_uv,
              "pir send_uv; legacy graph_send_uv(x, y, src_index, dst_index) -> out"),
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
