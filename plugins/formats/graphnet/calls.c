/* The order of each function's arguments in Paddle 3.3. */
#include "calls.h"

#include <stdlib.h>

// clang-format off
#define WINDOW "strides paddings "
#define POOLING WINDOW "ceil_mode exclusive data_format pooling_type global_pooling adaptive padding_algorithm"
#define FILTERING "padding_algorithm groups dilations data_format"
#define BINS "T T T pooled_height pooled_width "
#define ASSIGNED "I I I axes decrease_axes none_axes"
#define LEVELS "bit_length is_test round_type"

/* A function that takes only tensors, and then at most one attribute, needs no row. A digit is the number of
 * results that it returns, if it omits some. +NAME is a bool attribute that is always true. */
static const struct {
    const char *functions, *arguments;
} CALLS[] = {
    {"addmm", "T T T beta alpha"},
    {"affine_grid", "T I align_corners"},
    {"all amax amin any", "T axis keepdim"},
    {"allclose isclose", "T T S S equal_nan"},
    {"arange linspace", "T T T dtype place"},
    {ARG_EXTREMES, "T S keepdims flatten dtype"},
    {"argsort", "T axis descending stable"},
    {"baddbmm", "T T T beta alpha"},
    {"batch_norm sync_batch_norm", "T T T T T is_test momentum epsilon data_format use_global_stats trainable_statistics"},
    {"bicubic_interp bilinear_interp linear_interp nearest_interp trilinear_interp",
     "T T L T data_format out_d out_h out_w scale interp_method align_corners align_mode"},
    {"bincount", "T T S"},
    {"box_coder", "T T T code_type box_normalized axis variance"},
    {"c_identity", "T ring_id use_calc_stream use_model_parallel"},
    {"channel_shuffle", "T groups data_format"},
    {"clip", "T S S"},
    {"concat one_hot", "T S"},
    {"conv2d", "T T " WINDOW "padding_algorithm dilations groups data_format"},
    {"conv2d_transpose depthwise_conv2d_transpose", "T T " WINDOW "output_padding I " FILTERING},
    {"conv3d depthwise_conv2d", "T T " WINDOW FILTERING},
    {"conv3d_transpose", "T T " WINDOW "output_padding output_size " FILTERING},
    {"crop", "T I I"},
    {"cross_entropy_with_softmax", "T T soft_label use_softmax numeric_stable_mode ignore_index axis"},
    {"ctc_align", "T T blank merge_repeated padding_value"},
    {"cummax cummin", "T axis dtype"},
    {"cumprod", "T dim exclusive reverse"},
    {"cumsum", "T S flatten exclusive reverse"},
    {"deformable_conv", "T T T T " WINDOW "dilations deformable_groups groups im2col_step"},
    {"diag", "T offset padding_value"},
    {"diag_embed", "T offset dim1 dim2"},
    {"diagonal", "T offset axis1 axis2"},
    {"distribute_fpn_proposals", "T T min_level max_level refer_level refer_scale pixel_offset"},
    {"dropout", "T T S is_test mode seed fix_seed 1"},
    {"eigvalsh", "T uplo is_test"},
    {"embedding", "T T padding_idx sparse"},
    {"empty", "I dtype place"},
    {"empty_like", "T dtype place"},
    {"expand reshape reverse squeeze tile unsqueeze", "T I"},
    {"eye", "S S dtype place"},
    {"fake_channel_wise_dequantize_max_abs", "T T quant_bits quant_axis x_num_col_dims"},
    {"fake_channel_wise_quantize_abs_max", "T bit_length round_type quant_axis is_test"},
    {"fake_channel_wise_quantize_dequantize_abs_max", "T bit_length round_type quant_axis"},
    {"fake_quantize_abs_max fake_quantize_dequantize_abs_max", "T bit_length round_type"},
    {"fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max", "T T T T moving_rate " LEVELS},
    {"fake_quantize_range_abs_max", "T T T window_size " LEVELS},
    {"fft_c2c", "T axes normalization forward"},
    {"fft_c2r", "T axes normalization forward last_dim_size"},
    {"fft_r2c", "T axes normalization forward onesided"},
    {"fill", "T S"},
    {"fill_diagonal", "T value offset wrap"},
    {"fill_diagonal_tensor", "T T offset dim1 dim2"},
    {"flatten", "T start_axis stop_axis"},
    {"fold", "T output_sizes kernel_sizes " WINDOW "dilations"},
    {"fractional_max_pool2d fractional_max_pool3d", "T output_size kernel_size random_u return_mask"},
    {"frame", "T frame_length hop_length axis"},
    {"frobenius_norm", "T I keep_dim reduce_all"},
    {"full_batch_size_like", "T shape dtype value input_dim_idx output_dim_idx place"},
    {"full_like", "T S dtype place"},
    {"full_with_tensor", "T I dtype"},
    {"gather", "T T S"},
    {"gaussian", "I mean std seed dtype place"},
    {"generate_proposals", "T T T T T pre_nms_top_n post_nms_top_n nms_thresh min_size eta pixel_offset"},
    {"grid_sample", "T T mode padding_mode align_corners"},
    {"group_norm", "T T T epsilon groups data_format 1"},
    {"gru_unit", "T T T T activation gate_activation origin_mode"},
    {"gumbel_softmax", "T temperature hard axis"},
    {"hardsigmoid", "T slope offset"},
    {"hardtanh", "T t_min t_max"},
    {"histogram", "T T bins min max density"},
    {"hsigmoid_loss", "T T T T T T num_classes is_sparse"},
    {"huber_loss", "T T delta 1"},
    {"instance_norm", "T T T epsilon 1"},
    {"interp_antialias", "T T L T data_format out_d out_h out_w scale interp_method align_corners align_mode"},
    {"kldiv_loss", "T T reduction log_target"},
    {"kthvalue", "T k axis keepdim"},
    {"layer_norm", "T T T epsilon begin_norm_axis 1"},
    {"logcumsumexp", "T axis flatten exclusive reverse"},
    {"logspace", "T T T T dtype place"},
    {"logsumexp", "T axis keepdim reduce_all"},
    {"lp_pool2d", "T kernel_size " POOLING " norm_type"},
    {"lstsq", "T T S driver"},
    {"lu_unpack", "T T unpack_ludata unpack_pivots"},
    {"matmul", "T T transpose_x transpose_y"},
    {"matrix_nms",
     "T T score_threshold nms_top_k keep_top_k post_threshold use_gaussian gaussian_sigma background_label normalized"},
    {"matrix_rank", "T tol use_default_tol hermitian"},
    {"matrix_rank_tol", "T T use_default_tol hermitian"},
    {"max mean min", "T I keepdim"},
    {"max_pool2d_with_index max_pool3d_with_index", "T kernel_size " WINDOW "global_pooling adaptive ceil_mode"},
    {"maxout", "T groups axis"},
    {"median", "T axis keepdim mode"},
    {"mode", "T axis keepdim"},
    {"multiclass_nms3", "T T T score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta background_label"},
    {"multinomial", "T S replacement"},
    {"nanmedian", "T axis keepdim mode"},
    {"nansum", "T axis dtype keepdim"},
    {"nll_loss", "T T T ignore_index reduction"},
    {"norm", "T axis epsilon is_test"},
    {"overlap_add", "T hop_length axis"},
    {"p_norm", "T porder axis epsilon keepdim asvector"},
    {"pad", "T paddings S"},
    {"pad3d", "T I mode pad_value data_format"},
    {"pixel_shuffle", "T upscale_factor data_format"},
    {"pixel_unshuffle", "T downscale_factor data_format"},
    {"pool2d", "T I " POOLING},
    {"pool3d", "T kernel_size " POOLING},
    {"prelu", "T T data_format mode"},
    {"prior_box",
     "T T min_sizes max_sizes aspect_ratios variances flip clip step_w step_h offset min_max_aspect_ratios_order"},
    {"prod", "T I keepdim reduce_all"},
    {"psroi_pool", BINS "output_channels spatial_scale"},
    {"put_along_axis", "T T T axis reduce include_self"},
    {"randint", "low high I dtype place"},
    {"randperm", "n dtype place"},
    {"renorm", "T p axis max_norm"},
    {"repeat_interleave", "T repeats axis output_size"},
    {"repeat_interleave_with_tensor_index", "T T axis output_size"},
    {"rms_norm", "T T normalized_shape epsilon 1"},
    {"rnn", "T T T T T dropout_prob is_bidirec input_size hidden_size num_layers mode seed is_test 3"},
    {"roi_align", BINS "spatial_scale sampling_ratio aligned"},
    {"roi_pool", BINS "spatial_scale 1"},
    {"roll", "T I axis"},
    {"rrelu", "T lower upper is_test 1"},
    {"scale", "T S bias bias_after_scale"},
    {"searchsorted", "T T out_int32 right"},
    {"segment_pool", "T T pooltype 1"},
    {"selu", "T scale alpha"},
    {"send_u_recv", "T T T reduce_op I 1"},
    {"send_ue_recv", "T T T T message_op reduce_op I 1"},
    {"sequence_mask", "T S out_dtype"},
    {"set_value", "T " ASSIGNED " shape values"},
    {"set_value_with_tensor", "T T " ASSIGNED},
    {"shard_index", "T index_num nshards shard_id ignore_value"},
    {"sigmoid_cross_entropy_with_logits", "T T T normalize ignore_index"},
    {"slice", "T axes I I infer_flags decrease_axis"},
    {"softplus", "T beta threshold"},
    {"spectral_norm", "T T T dim power_iters eps"},
    {"split", "T I S"},
    {"split_with_num", "T num S"},
    {"stanh", "T scale_a scale_b"},
    {"std var", "T axis keepdim unbiased correction"},
    {"stft", "T T n_fft hop_length normalized onesided"},
    {"strided_slice", "T axes I I I"},
    {"sum", "T I dtype keepdim"},
    {"temporal_shift", "T seg_num shift_ratio data_format"},
    {"thresholded_relu", "T threshold value"},
    {"topk", "T S axis largest sorted"},
    {"trace", "T offset axis1 axis2"},
    {"triangular_solve", "T T upper transpose unitriangular"},
    {"tril_indices", "rows cols offset dtype place"},
    {"triu_indices", "row col offset dtype place"},
    {"unfold", "T kernel_sizes " WINDOW "dilations"},
    {"uniform", "I dtype S S seed place"},
    {"unique", "T return_index return_inverse return_counts axis dtype +is_sorted"},
    {"unique_consecutive", "T return_inverse return_counts axis dtype"},
    {"unpool", "T T ksize strides padding I data_format"},
    {"unpool3d", "T T ksize " WINDOW "output_size data_format"},
    {"unstack", "T axis num"},
    {"variance", "T axis keepdim"},
    {"warpctc", "T T T T blank norm_by_times 1"},
    {"warprnnt", "T T T T blank fastemit_lambda 1"},
    {"yolo_box", "T T anchors class_num conf_thresh downsample_ratio clip_bbox scale_x_y iou_aware iou_aware_factor"},
};
// clang-format on

static void add_listed(pf_ctx *cx, call_form *form, const char *arguments)
{
    for (const char *word; (word = next_word(cx, &arguments));)
        if (*word == '+')
            form->implied = word + 1;
        else if (*word <= '9')
            form->returned = strtoul(word, NULL, 10);
        else
            PUSH(cx, form->arguments, (argument){*word <= 'Z' ? (argument_kind)*word : ATTR_ARGUMENT, word});
}

static void add_usual(pf_ctx *cx, call_form *form, const op_mapping *mapping)
{
    for (size_t i = 0; i < mapping->schema->operand_count; i++)
        PUSH(cx, form->arguments, (argument){TENSOR_ARGUMENT, ""});
    for (size_t i = 0; i < mapping->attrs.len; i++)
        if (mapping->attrs.at[i].role != ATTR_IMPLIED)
            PUSH(cx, form->arguments, (argument){ATTR_ARGUMENT, mapping->attrs.at[i].file.name});
    form->known = form->arguments.len <= mapping->schema->operand_count + 1 && !*mapping->hook &&
                  !strchr(mapping->type, '.');
}

call_form call_form_of(pf_ctx *cx, const op_mapping *mapping)
{
    int length = (int)strlen(mapping->type);
    call_form form = {.known = true,
                      .function =
                          pf_text(cx, "%.*s", length - (mapping->type[length - 1] == '_'), mapping->type),
                      .returned = mapping->results.len};
    size_t row = 0;
    while (row < PF_COUNT(CALLS) && !has_word(CALLS[row].functions, form.function))
        row++;
    row < PF_COUNT(CALLS) ? add_listed(cx, &form, CALLS[row].arguments) : add_usual(cx, &form, mapping);
    return form;
}

/* These few overwrite only their statistics or state. */
bool works_in_place(const char *function)
{
    return *function && function[strlen(function) - 1] == '_' &&
           !has_word("batch_norm_ sync_batch_norm_ rnn_", function);
}
