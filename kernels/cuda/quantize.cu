/* Simulated quantisation. */
#include "cuda/floats.h"
#include "cuda/internal/walk.cuh"

#include "common/levels.h"

void pfg_convert(pfg_queue *queue, const pfg_conversion *conversion, int64_t count, const float *x,
                 const float *scales, float *out)
{
    using namespace pfg;
    pfg_conversion how = *conversion;
    Divisor run(how.run), channels(how.channels);
    launch_each(queue, count, [=] __device__(uint32_t i) {
        uint32_t rest = i;
        run.split(rest);
        float scale = scales[channels.split(rest)], number = x[i];
        if (how.quantizes)
            number = how.levels.ties_to_even ? even_level(how.levels, scale, number)
                                             : outer_level(how.levels, scale, number);
        out[i] = how.dequantizes ? number * scale / how.levels.limit : number;
    });
}
