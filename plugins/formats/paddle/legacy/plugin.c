/* legacy: Paddle's protobuf format, in .pdmodel and __model__ files. */
#include "program.h"

/* There is no magic number, but every file starts with its first block: a length, and then the index 0. */
static bool sniff(pf_bytes content)
{
    const uint8_t *at = content.at, *end = at + content.len;
    if (content.len < 4 || *at++ != 0x0A)
        return false;
    while (at < end && *at++ & 0x80)
        ;
    return end - at >= 3 && memcmp(at, "\x08\x00\x10", 3) == 0;
}

PF_PLUGIN(cx)
{
    pf_add_format(cx, &(pf_format){FORMAT, sniff, read_program, write_program});
}
