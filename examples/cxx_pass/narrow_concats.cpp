/* narrow_concats: concat(a, b, c, d, e) -> concat(concat(a, b, c, d), e), for a chip that joins only a few.
 */
#include <pf.h>

#include <algorithm>
#include <vector>

using Values = std::vector<pf_value>;

static pf_value join(pf_ctx *cx, Values parts, pf_value axis)
{
    if (parts.size() == 1)
        return parts[0];
    parts.push_back(axis);
    return pf_build(cx, "concat", parts.data(), parts.size(), nullptr, 0);
}

/* The pattern is tried again on what it made, until that is narrow enough. */
static pf_status narrow_concat(pf_ctx *cx, pf_op op)
{
    const int64_t most = pf_option_int(cx, "most");
    const size_t count = pf_operands_at(cx, op, 0).count;
    if (most < 2)
        return pf_fail(cx, "the option most must be at least 2");
    if (count <= size_t(most))
        return pf_skip(cx, "it joins only %zu parts", count);

    const pf_value axis = pf_operand(cx, op, count);
    Values groups;
    for (size_t first = 0; first < count; first += most) {
        Values group;
        for (size_t i = first; i < std::min<size_t>(first + most, count); i++)
            group.push_back(pf_operand(cx, op, i));
        groups.push_back(join(cx, group, axis));
    }
    const pf_value joined = join(cx, groups, axis);
    return pf_replace(cx, op, &joined, 1);
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "narrow_concats", "concat", pf_guarded<narrow_concat>);
}
