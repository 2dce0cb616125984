"""Every forward op of the installed Paddle is supported, or is listed here with the reason why not."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

import paddle
import pytest
from judge import LEGACY, passforge

pytestmark = pytest.mark.skipif(LEGACY, reason="the list is that of PIR's ops")

HEADERS = Path(paddle.__file__).parent / "include/paddle/fluid/pir/dialect/operator/ir"
# The reader turns these into ports, constants and control flow, so they have no op mapping.
STRUCTURAL = "assign_out assign_value data feed fetch full full_int_array if pylayer while"
# An inference export for the CPU could hold these.
MISSING = {
    "it takes strings; Paddle 3.3 cannot export it, and neither predictor runs what 2.6 exports": "faster_tokenizer",
    "it reads a file, or decodes one": "decode_jpeg read_file",
    "it samples from a graph while a batch is prepared": """
        graph_khop_sampler graph_sample_neighbors reindex_graph weighted_sample_neighbors""",
    "it computes a metric, a loss or targets for training": """
        auc bipartite_match chunk_eval nce shuffle_batch yolo_loss""",
    "it serves Paddle 1's recommenders, and no function of Paddle 3 exports it": """
        attention_lstm batch_fc hash lookup_table_dequant match_matrix_tensor pyramid_hash rank_attention row_conv
        tdm_child tdm_sampler""",
}
# It could not hold these.
OUT_OF_SCOPE = {
    "it is for training": """
        accuracy_check adadelta adagrad adam adamax adamw asgd average_accumulates check_finite_and_unscale
        check_numerics clip_by_norm coalesce_tensor cross_entropy_with_softmax_bwd_w_downcast decayed_adagrad dgc
        dgc_clip_by_norm dgc_momentum *able_check_model_nan_inf dpsgd ftrl lamb lars_momentum merged_adam
        merged_momentum momentum nadam radam rmsprop rprop sgd sparse_momentum update_loss_scaling""",
    "it is for several processes": """
        all_gather all_reduce all_to_all assign_pos barrier broadcast build_src_rank_and_local_expert_id c_*
        cal_aux_loss class_center_sample comm_init_all distributed_fused_lamb_init expand_modality_expert_id
        global_gather global_scatter limit_by_capacity moe_* mp_allreduce_sum number_count partial_allgather
        partial_recv partial_send prune_gate_by_capacity random_routing recv_v2 reduce reduce_scatter send_v2
        sync_calc_stream sync_comm_stream""",
    "it works on selected rows": "*_sr get_tensor_from_selected_rows merge_selected_rows sparse_weight_embedding",
    "it is for one vendor's chips, or is a fusion for them or for training": """
        *_xpu add_group_norm_silu ap_* apply_per_channel_scale batched_gemm blha_get_max_len block_multihead_attention
        calc_reduced_attn_scores cudnn_lstm depthwise_conv?d_bias fast_ln fast_rms_norm flash* fp8_* fused_* fusion_*
        gemm_epilogue int_bincount llm_int8_linear masked_multihead_attention max_pool2d_v2 max_with_index
        *memory_efficient_attention min_with_index multihead_matmul npu_identity qkv_unpack_mha resnet_*
        restrict_nonzero skip_layernorm sparse_attention squeeze_excitation_block top_p_sampling weight_* yolo_box_head
        yolo_box_post""",
    "only the executor or the translator makes it": """
        copy_to cuda_graph depend load_combine lod_array_length memcpy_d2h_multi_io nop onednn_to_paddle_layout
        save_combine select_output shadow_feed shadow_feed_tensors shape_broadcast share_var trans_layout
        write_to_array""",
    "only eager mode has it, or Python exports another op for it": """
        as_strided index_elementwise_* index_select_strided ones ones_like range_v2 set view_* zeros zeros_like""",
}


def forward_ops():
    """An op and its in-place form count once. Gradients and the ops on sparse tensors are left out."""
    files = ("pd_op.h", "manual_op.h", "control_flow_op.h", "manual_pylayer_op.h")
    names = re.findall(r'name\(\) \{\s*return "pd_op\.(\w+)"', "".join((HEADERS / file).read_text() for file in files))
    return {name.rstrip("_") for name in names if not re.search(r"_grad_?(_|$)|_sp_?$", name)}


def matching(ops, reasons):
    patterns = " ".join(reasons.values()).split()
    assert [pattern for pattern in patterns if not any(fnmatchcase(op, pattern) for op in ops)] == []
    return {op for op in ops if any(fnmatchcase(op, pattern) for pattern in patterns)}


def test_every_op_is_supported_or_has_a_reason():
    listed = json.loads(passforge("ops", "--json"))["ops"]
    mapped = {name.rstrip("_") for op in listed for name in op["spellings"].get("pir", [])}
    ops = forward_ops()
    lacking = ops - mapped - set(STRUCTURAL.split())
    missing, beyond = matching(lacking, MISSING), matching(lacking, OUT_OF_SCOPE)
    assert lacking - missing - beyond == set()
    counts = re.search(r"(\d+) forward ops\D+(\d+)\D+(\d+)\D+(\d+)", passforge("ops"))
    assert list(map(int, counts.groups())) == [len(ops), len(ops - lacking), len(missing), len(beyond)]
