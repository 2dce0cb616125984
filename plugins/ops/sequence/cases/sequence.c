/* The sequence and quantisation ops refuse operands, offsets and attributes that do not fit. */
#include "support/support.h"

typedef struct {
    const char *ops; /* make %y from %x, which is f32[4,3] */
    const char *offsets, *message;
} refusal;

// clang-format off
#define ONES(name, shape) "%" name "_shape = constant " shape "\n%" name " = full(%one, %" name "_shape) {dtype = f32}\n"
#define RNN(attrs) \
    ONES("steps", "[4, 1, 3] : i64[3]") ONES("h", "[1, 1, 3] : i64[3]") ONES("w", "[3, 3] : i64[2]") ONES("b", "[3] : i64[1]") \
    "%n = constant [5] : i64[1]\n" \
    "%y, %unused, %last = rnn(%steps, %h, %w, %w, %b, %b, %n, _) {operand_counts = [1, 4], " attrs "}"
#define GRU(state, attrs) ONES("w", "[1, 3] : i64[2]") "%y = gru(%x, " state ", %w, _) {" attrs "}"

static const refusal REFUSALS[] = {
    {RNN("hidden_size = 3"), NULL, "sequence 0 has length 5, not 0 to 4"},
    {RNN("hidden_size = 2"), NULL, "its input weight must be f32[2,3], and is f32[3,3]"},
    {RNN("hidden_size = 3, num_layers = 2"), NULL, "not 4 for each layer and direction"},
    {RNN("hidden_size = 3, mode = \"LSTM\""), NULL, "takes and gives 2 states"},
    {RNN("hidden_size = 3, mode = \"QRNN\""), NULL, "mode is 'QRNN'"},
    {GRU("_", ""), NULL, "no sequence offsets"},
    {GRU("_", "activation = \"gelu\""), "0,4", "activation is not identity"},
    {ONES("h", "[1, 1] : i64[2]") GRU("%h", ""), "0,1,4", "2 sequences, and 1 initial states"},
    {"%ids = constant [4] : i64[1,1]\n%y = lookup_table(%x, %ids)", NULL, "id 4 is outside a table of 4 rows"},
    {"%y = lod_reset(%x, _) {target_lod = [0, 5]}", NULL, "must rise from 0 to its number of rows"},
    {"%y = lod_reset(%x, _) {target_lod = [0, 4], append = true}", "0,4", "outer sequence offsets of f32[4,3] must rise"},
    {"%y = sequence_pool(%x) {pooltype = \"MEDIAN\"}", "0,4", "no pooltype 'MEDIAN'"},
    {"%y = sequence_softmax(%x)", "0,4", "its input must have 4 elements"},
    {"%y = sequence_conv(%x, _, %x) {context_length = 2}", "0,4", "its filter must be f32[6,?]"},
    {"%y = sequence_expand_as(%x, %x)", "0,1,4", "4 and 2 sequences"},
    {"%z = lod_reset(%x, _) {target_lod = [0, 4]}\n%y = sequence_expand(%z, %x)", "0,1,4", "1 and 2 sequences"},
    {"%z = lod_reset(%x, _) {target_lod = [0, 4]}\n%y = sequence_concat(%x, %z)", "0,1,4", "2 and 1 sequences"},
    {"%y = sequence_reshape(%x) {new_dim = 2}", "0,1,4", "sequence 0 cannot be cut into rows of 2"},
    {"%y, %n = sequence_pad(%x, %one) {padded_length = 2}", "0,1,4", "sequence 1 has length 3, not 0 to 2"},
    {"%n = constant [1, 2, 3, -1] : i64[4]\n%y = sequence_unpad(%x, %n)", NULL, "sequence 3 has length -1"},
    {ONES("image", "[1, 1, 2, 2] : i64[4]") "%y = im2sequence(%image, _) {kernels = [3, 1]}", NULL, "a kernel of 3 does not fit"},
    {"%y = crf_decoding(%x, %x, _, _)", "0,4", "its transition must be f32[5,3]"},
    {ONES("scores", "[1, 2, 3] : i64[3]") ONES("moves", "[3, 3] : i64[2]")
     "%n = constant [3] : i64[1]\n%y, %path = viterbi_decode(%scores, %moves, %n)", NULL, "has length 3, not 0 to 2"},
    {"%n = constant [1, 2, 3, 4] : i64[4]\n%y, %m = ctc_align(%x, %n)", NULL, "has length 4, not 0 to 3"},
    {"%ids = constant [0, 0, 1, 2] : i64[2,1,2]\n%y = gather_tree(%ids, %ids)", NULL, "parent 2 is not one of 2 beams"},
    {"%y, %scale = fake_quantize_abs_max(%x) {bit_length = 40}", NULL, "40 bits, not 1 to 16"},
    {"%y, %scale = fake_channel_wise_quantize_abs_max(%x) {quant_axis = 2}", NULL, "no axis 2"},
    {"%y = quantize_linear(%x, %one, %one, _, _)", NULL, "scales needed and given do not match: 4 and 1"},
    {"%y = quantize_linear(%x, %one, %one, _, _) {quant_axis = -1, qmax = 448}", NULL, "float8"},
    {"%y = fake_channel_wise_dequantize_max_abs(%x, %one, %one)", NULL, "2 scales and 1 quant_bits"},
};
// clang-format on

static outcome run_refused(const refusal *bad, const char *flag)
{
    write_text("bad.pfir",
               text_of("pfir 1\n%%x = input {name = \"x\"} : f32[4,3]\n%%one = constant [1] : f32[1]\n"
                       "%s\noutput(%%y) {name = \"y\"}\n",
                       bad->ops));
    return bad->offsets ? PASSFORGE("run", "bad.pfir", "--lod", text_of("x=%s", bad->offsets), flag)
                        : PASSFORGE("run", "bad.pfir", flag);
}

START_TEST(a_bad_operand_is_an_error)
{
    ASSERT_EXIT(run_refused(&REFUSALS[_i], "--reference"), 1, REFUSALS[_i].message);
    ASSERT_EXIT(run_refused(&REFUSALS[_i], NULL), 1, REFUSALS[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_bad_operand_is_an_error, 0, PF_COUNT(REFUSALS));
}
