/* Reads and writes the types in the comment above each statement. */
#include "kit/paddle/dtypes.h"
#include "sample.h"

#include <inttypes.h>
#include <stdlib.h>

#define TAG_PREFIX "0.t_"

/* Text that is not a type gives an unknown type. */
static pf_type parse_type(pf_ctx *cx, const char *text)
{
    LIST(int64_t) dims = {0};
    text += *text == 'x';
    for (char *rest; dims.len <= PF_MAX_RANK && !pf_check(cx); text = rest + 1) {
        int64_t size = strtoll(text, &rest, 10);
        if (rest == text || *rest != 'x')
            break;
        PUSH(cx, dims, size);
    }
    pf_dtype dtype =
        strcmp(text, "b") == 0 ? PF_BOOL : paddle_dtype_called(pf_text(cx, TAG_PREFIX "%s", text))->dtype;
    return dtype ? declared_type(cx, dtype, dims.len, dims.at)
                 : pf_tensor_type(PF_NO_DTYPE, PF_UNKNOWN, NULL);
}

commented_results results_in_comment(pf_ctx *cx, const char *comment)
{
    commented_results results = {0};
    const char *at = strstr(comment, ": ("), *end = at ? strstr(at, ") <- (") : NULL;
    bool in_list = false;
    for (at = end ? at + strlen(": (") : NULL; end && at < end && !pf_check(cx);) {
        size_t length = strcspn(at, "[], )");
        if (*at == '[' || (length && !in_list))
            PUSH(cx, results, (commented_result){*at == '['});
        if (length && results.len)
            PUSH(cx, results.at[results.len - 1].types, parse_type(cx, pf_text(cx, "%.*s", (int)length, at)));
        in_list = *at == '[' || (in_list && *at != ']');
        at += length ? length : 1;
    }
    return results;
}

const char *type_in_comment(pf_ctx *cx, pf_value value)
{
    if (!value.id)
        return "None";
    pf_type type = file_type_of(cx, value);
    const char *sizes = type.rank ? "" : "x";
    for (int axis = 0; axis < type.rank; axis++)
        sizes = pf_text(cx, "%s%" PRId64 "x", sizes, type.dims[axis]);
    return pf_text(cx, "%s%s", sizes,
                   type.dtype == PF_BOOL ? "b" : paddle_dtype_of(type.dtype)->tag + strlen(TAG_PREFIX));
}
