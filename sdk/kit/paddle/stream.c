/* The description has two varint fields, so it is read and written here, and PIR needs no protobuf library.
 */
#include "kit/paddle/stream.h"

#include "kit/paddle/dtypes.h"

enum { DTYPE_FIELD = 1 << 3, SIZE_FIELD = 2 << 3, PACKED_SIZES_FIELD = 2 << 3 | 2, LONGEST_VARINT = 10 };

static pf_bytes take(pf_ctx *cx, pf_bytes *rest, uint64_t size)
{
    if (size > rest->len) {
        pf_fail(cx, "the file ends %llu bytes too soon; it was cut short, or is another model's",
                (unsigned long long)(size - rest->len));
        return (pf_bytes){"", 0};
    }
    pf_bytes taken = {rest->at, size};
    *rest = (pf_bytes){(const char *)rest->at + size, rest->len - size};
    return taken;
}

static uint64_t take_number(pf_ctx *cx, pf_bytes *rest, size_t size)
{
    uint64_t number = 0;
    pf_bytes bytes = take(cx, rest, size);
    memcpy(&number, bytes.at, bytes.len);
    return number;
}

static int64_t take_varint(pf_ctx *cx, pf_bytes *rest)
{
    uint64_t number = 0, byte = 0x80;
    for (int shift = 0; byte & 0x80 && shift < 64; shift += 7)
        number |= ((byte = take_number(cx, rest, 1)) & 0x7F) << shift;
    return (int64_t)number;
}

static bool parse_description(pf_ctx *cx, pf_bytes description, pf_type *type)
{
    *type = pf_tensor_type(PF_NO_DTYPE, 0, NULL);
    for (pf_bytes packed = {0}; (description.len || packed.len) && !pf_check(cx);) {
        int64_t field = packed.len ? SIZE_FIELD : take_varint(cx, &description);
        int64_t number = take_varint(cx, packed.len ? &packed : &description);
        if (field == DTYPE_FIELD)
            type->dtype = paddle_dtype_coded(number)->dtype;
        else if (field == PACKED_SIZES_FIELD)
            packed = take(cx, &description, (uint64_t)number);
        else if (field == SIZE_FIELD && type->rank < PF_MAX_RANK)
            type->dims[type->rank++] = number;
        else
            return false;
    }
    return type->dtype && pf_element_count(type) >= 0 && pf_element_count(type) < INT64_MAX / 16;
}

pf_status read_stream(pf_ctx *cx, pf_bytes *rest, pf_type *type, const void **elements)
{
    enum { MOST_LEVELS = 16 };
    uint64_t version = take_number(cx, rest, 4), levels = take_number(cx, rest, 8);
    bool sound = version == 0 && levels <= MOST_LEVELS;
    while (sound && levels--)
        take(cx, rest, take_number(cx, rest, 8));
    sound = sound && take_number(cx, rest, 4) == 0;
    if (!sound || !parse_description(cx, take(cx, rest, take_number(cx, rest, 4)), type))
        return pf_fail(cx, "no tensor starts here; the file is damaged, or is not a weight file");
    *elements = take(cx, rest, pf_byte_count(type)).at;
    return pf_check(cx);
}

static uint8_t *put_field(uint8_t *at, uint8_t field, uint64_t number)
{
    for (*at++ = field; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

pf_status write_stream(pf_ctx *cx, pf_value constant)
{
    enum { PREAMBLE = 20 };
    uint8_t header[PREAMBLE + (1 + PF_MAX_RANK) * (1 + LONGEST_VARINT)] = {0};
    pf_type type = pf_type_of(cx, constant);
    uint8_t *end = put_field(header + PREAMBLE, DTYPE_FIELD, (uint64_t)paddle_dtype_of(type.dtype)->code);
    for (int axis = 0; axis < type.rank; axis++)
        end = put_field(end, SIZE_FIELD, (uint64_t)type.dims[axis]);
    header[PREAMBLE - 4] = (uint8_t)(end - header - PREAMBLE);
    pf_bytes elements = pf_constant_bytes(cx, constant);
    pf_write(cx, header, (size_t)(end - header));
    return pf_write(cx, elements.at, elements.len);
}
