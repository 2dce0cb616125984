/* pir: the JSON format of Paddle 3. */
#include "pir.h"

static bool sniff(pf_bytes content)
{
    static const char KEY[] = "\"base_code\"";
    const char *at = content.at, *end = at + content.len;
    while (at < end && *at && strchr(" \t\r\n\xEF\xBB\xBF", *at))
        at++;
    return at < end && *at == '{' && memmem(at, (size_t)(end - at), KEY, strlen(KEY));
}

PF_PLUGIN(cx)
{
    pf_add_format(cx, &(pf_format){FORMAT, sniff, read_pir, write_pir});
}
