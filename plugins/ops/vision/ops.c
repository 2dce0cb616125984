/* ops_vision: antialiased resizing, fractional pooling and correlation. docs/plugins.md explains the columns.
 */
#include "decompose.h"

// clang-format off
#define FRACTIONAL(name) \
    COMPOSITE(name, "x -> out, mask {output_size: ints, kernel_size: ints, random_u: float = 0, return_mask: bool = true}", \
              decompose_fractional_pool, "pir " name)

static const pf_op_def OPS[] = {
    COMPOSITE("interp_antialias", "x, out_size?, size_list?, scale_tensor? -> out {data_format: string = \"NCHW\", out_d: int = -1,"
              " out_h: int = -1, out_w: int = -1, scale: floats = [], interp_method: string = \"bilinear\", align_corners: bool = true,"
              " align_mode: int = 1, release: int = 3}", decompose_antialias, "pir interp_antialias {scale:f64s}"),
    FRACTIONAL("fractional_max_pool2d"),
    FRACTIONAL("fractional_max_pool3d"),
    COMPOSITE("correlation", "x, y -> out {pad_size: int, kernel_size: int, max_displacement: int, stride1: int, stride2: int,"
              " corr_type_multiply: int = 1}", decompose_correlation, "pir correlation; legacy correlation(Input1, Input2) -> Output"),
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
