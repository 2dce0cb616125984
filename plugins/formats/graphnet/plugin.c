/* graphnet: GraphNet's samples, which are parsed and never run as Python. */
#include "kit/base/text_files.h"
#include "sample.h"

const char *sidecar_path(pf_ctx *cx, const char *model_path, sidecar which)
{
    static const char *const NAMES[] = {"graph_net.json", "weight_meta.py", "input_meta.py",
                                        "graph_hash.txt"};
    return path_beside(cx, model_path, NAMES[which]);
}

static bool sniff(pf_bytes content)
{
    static const char HEADING[] = "class " MODEL_CLASS "(";
    enum { LONGEST_PREAMBLE = 1 << 14 };
    size_t length = content.len < LONGEST_PREAMBLE ? content.len : LONGEST_PREAMBLE;
    const char *start = content.at, *found = length ? memmem(start, length, HEADING, strlen(HEADING)) : NULL;
    return found && (found == start || found[-1] == '\n') && !memchr(start, 0, (size_t)(found - start));
}

PF_PLUGIN(cx)
{
    pf_add_format(cx, &(pf_format){FORMAT, sniff, read_sample, write_sample});
}
