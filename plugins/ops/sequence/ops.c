/* ops_sequence: recurrent layers, decoders and ops on sequences of rows. docs/plugins.md explains the
 * columns.
 *
 * A constant has no sequence offsets, so an op that reads or sets them is never folded. */
#include "infer.h"
#include "kit/lowering/reference.h"

// clang-format off
#define MAPPED(name, operands, rest) "pir " name " " rest "; legacy " name operands " " rest

static const pf_op_def OPS[] = {
    {"rnn", "x, states..., weights..., lengths?, dropout_state? -> out, next_dropout_state, final_states..."
     " {dropout_prob: float = 0, is_bidirec: bool = false, input_size: int = 10, hidden_size: int = 100, num_layers: int = 1,"
     " mode: string = \"RNN_TANH\", seed: int = 0, is_test: bool = false}", infer_rnn, 0,
     MAPPED("rnn", "(Input, PreState, WeightList, SequenceLength, -)", "-> Out, DropoutState, State, ~Reserve:bytes")},
    {"gru", "x, h0?, weight, bias? -> hidden {activation: string = \"tanh\", gate_activation: string = \"sigmoid\","
     " is_reverse: bool = false, origin_mode: bool = false, is_test: bool = false}", infer_gru, PF_OP_NO_FOLD,
     MAPPED("gru", "(Input, H0, Weight, Bias)", "-> Hidden, ~BatchGate:0, ~BatchResetHiddenPrev:0, ~BatchHidden:0 @extras_first")},
    {"gru_unit", "x, previous, weight, bias? -> gates, reset_previous, hidden {activation: int = 2, gate_activation: int = 1,"
     " origin_mode: bool = false}", infer_gru_unit, 0,
     MAPPED("gru_unit", "(Input, HiddenPrev, Weight, Bias)", "-> Gate, ResetHiddenPrev, Hidden")},
    {"lstm", "x, h0?, c0?, weight, bias -> hidden, cell {use_peepholes: bool = true, is_reverse: bool = false,"
     " is_test: bool = false, gate_activation: string = \"sigmoid\", cell_activation: string = \"tanh\","
     " candidate_activation: string = \"tanh\"}", infer_lstm, PF_OP_NO_FOLD,
     MAPPED("lstm", "(Input, H0, C0, Weight, Bias)", "-> Hidden, Cell, ~BatchGate:0, ~BatchCellPreAct:0")},

    {"lookup_table", "table, ids -> out {padding_idx: int = -1, is_sparse: bool = false}", infer_lookup_table, 0,
     "pir lookup_table {padding_idx:i64, +is_distributed:bool=false, +remote_prefetch:bool=false, ?entry_config:string=none,"
     " ?is_test:bool=true, ?entry:string=none, ?table_class:string=none, ?table_names:i32s, ?trainer_id:i32=0, ?slot:i32=0,"
     " ?grad_inplace:bool=false, ?epmap:i32s, ?height_sections:i64s}; legacy lookup_table(W, Ids) -> Out {padding_idx:i64}"},
    {"lod_reset", "x, y? -> out {target_lod: ints = [], append: bool = false}", infer_same_rows, PF_OP_NO_FOLD,
     MAPPED("lod_reset", "(X, Y)", "-> Out")},
    {"sequence_pool", "x -> out {is_test: bool = false, pooltype: string = \"AVERAGE\", pad_value: float = 0}",
     infer_sequence_pool, PF_OP_NO_FOLD | PF_OP_DATA_SIZED, MAPPED("sequence_pool", "(X)", "-> Out, ~MaxIndex:0")},
    {"sequence_softmax", "x -> out", infer_sequence_softmax, PF_OP_NO_FOLD, MAPPED("sequence_softmax", "(X)", "-> Out")},
    {"sequence_conv", "x, padding?, filter -> out {context_length: int, padding_trainable: bool = false, context_start: int = 0,"
     " context_stride: int = 1}", infer_sequence_conv, PF_OP_NO_FOLD,
     "pir sequence_conv; legacy sequence_conv(X, PaddingData, Filter) -> Out {context_length=contextLength,"
     " padding_trainable=paddingTrainable, context_start=contextStart, context_stride=contextStride}"},
    {"sequence_expand", "x, y -> out {ref_level: int = -1}", infer_sequence_expand, PF_OP_NO_FOLD | PF_OP_DATA_SIZED,
     MAPPED("sequence_expand", "(X, Y)", "-> Out")},
    {"sequence_expand_as", "x, y -> out", infer_sequence_expand_as, PF_OP_NO_FOLD | PF_OP_DATA_SIZED, "legacy sequence_expand_as(X, Y) -> Out"},
    {"sequence_reverse", "x -> out", infer_same_rows, PF_OP_NO_FOLD, "legacy sequence_reverse(X) -> Y"},
    {"sequence_concat", "xs... -> out", infer_sequence_concat, PF_OP_NO_FOLD, "legacy sequence_concat(X) -> Out"},
    {"sequence_reshape", "x -> out {new_dim: int}", infer_sequence_reshape, PF_OP_NO_FOLD, "legacy sequence_reshape(X) -> Out"},
    {"sequence_pad", "x, padding -> out, lengths {padded_length: int = -1}", infer_sequence_pad, PF_OP_NO_FOLD | PF_OP_DATA_SIZED,
     "legacy sequence_pad(X, PadValue) -> Out, Length"},
    {"sequence_unpad", "x, lengths -> out", infer_sequence_unpad, PF_OP_NO_FOLD | PF_OP_DATA_SIZED, "legacy sequence_unpad(X, Length) -> Out"},
    {"sequence_mask", "lengths, max_len -> out {out_dtype: dtype}", infer_sequence_mask, PF_OP_DATA_SIZED,
     MAPPED("sequence_mask", "(X, MaxLenTensor|maxlen:i32=-1)", "-> Y")},
    {"im2sequence", "x, sizes? -> out {kernels: ints, strides: ints = [1, 1], paddings: ints = [0, 0, 0, 0],"
     " out_stride: ints = [1, 1]}", infer_im2sequence, PF_OP_NO_FOLD | PF_OP_DATA_SIZED, MAPPED("im2sequence", "(X, Y)", "-> Out")},

    {"crf_decoding", "emission, transition, label?, lengths? -> path", infer_crf_decoding, PF_OP_NO_FOLD,
     MAPPED("crf_decoding", "(Emission, Transition, Label, Length)", "-> ViterbiPath")},
    {"viterbi_decode", "emission, transition, lengths -> scores, path {include_bos_eos_tag: bool = true}",
     infer_viterbi_decode, PF_OP_DATA_SIZED, MAPPED("viterbi_decode", "(Input, Transition, Length)", "-> Scores, Path")},
    {"ctc_align", "x, lengths? -> out, out_lengths {blank: int = 0, merge_repeated: bool = true, padding_value: int = 0}",
     infer_ctc_align, PF_OP_NO_FOLD | PF_OP_DATA_SIZED, MAPPED("ctc_align", "(Input, InputLength)", "-> Output, OutputLength")},
    {"beam_search", "previous_ids, previous_scores, ids?, scores -> ids, scores, parents {level: int, beam_size: int, end_id: int,"
     " is_accumulated: bool = true}", infer_beam_search, PF_OP_NO_FOLD | PF_OP_DATA_SIZED,
     MAPPED("beam_search", "(pre_ids, pre_scores, ids, scores)", "-> selected_ids, selected_scores, parent_idx")},
    {"gather_tree", "ids, parents -> out", infer_gather_tree, 0, MAPPED("gather_tree", "(Ids, Parents)", "-> Out")},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
