/* Changing bytes mostly makes text that does not parse. So most changes swap one word for another that may
 * stand in its place, which takes the fuzzer on to inference, the passes and the kernels. */
#include <ctype.h>
#include <pf.h>
#include <stdio.h>
#include <stdlib.h>

size_t LLVMFuzzerMutate(char *data, size_t size, size_t max_size);

enum { SETTINGS = 251, WORDS_KEPT = 256, LONGEST_WORD = 47 };

static const char *const NUMBERS[] = {"0",
                                      "0",
                                      "1",
                                      "1",
                                      "-1",
                                      "-1",
                                      "2",
                                      "3",
                                      "4",
                                      "5",
                                      "7",
                                      "9",
                                      "-2",
                                      "-3",
                                      "-9",
                                      "11",
                                      "33",
                                      "257",
                                      "65536",
                                      "2147483647",
                                      "-2147483648",
                                      "4294967296",
                                      "9223372036854775807",
                                      "-9223372036854775808",
                                      "1e38",
                                      "1e-30",
                                      "nan",
                                      "?"};

/* Words that earlier inputs had, by the characters around them. */
static char seen[SETTINGS][WORDS_KEPT][LONGEST_WORD + 1];
static unsigned seen_count[SETTINGS];

typedef struct {
    size_t start, end;
    unsigned setting;
} word;

static bool in_word(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_%.-?", c));
}

static word any_word(const char *data, size_t size, unsigned *seed)
{
    word found = {(size_t)rand_r(seed) % size};
    while (found.start < size && !in_word(data[found.start]))
        found.start++;
    while (found.start && found.start < size && in_word(data[found.start - 1]))
        found.start--;
    for (found.end = found.start; found.end < size && in_word(data[found.end]);)
        found.end++;
    for (size_t i = found.start < 2 ? 0 : found.start - 2; i < found.start; i++)
        found.setting = found.setting * 131 + (in_word(data[i]) ? 'a' : (unsigned char)data[i]);
    found.setting =
        (found.setting * 131 + (found.end < size ? (unsigned char)data[found.end] : 0)) % SETTINGS;
    return found;
}

static void remember(const char *data, word met)
{
    char text[LONGEST_WORD + 1];
    snprintf(text, sizeof text, "%.*s", (int)(met.end - met.start), data + met.start);
    for (unsigned i = 0; i < WORDS_KEPT; i++)
        if (strcmp(seen[met.setting][i], text) == 0)
            return;
    memcpy(seen[met.setting][seen_count[met.setting]++ % WORDS_KEPT], text, sizeof text);
}

static bool is_number(const char *data, word one)
{
    return one.end > one.start && (isdigit((unsigned char)data[one.start]) || strchr("-?", data[one.start]));
}

static size_t swap_word(char *data, size_t size, size_t max_size, unsigned *seed)
{
    word old = any_word(data, size, seed);
    for (int tries = rand_r(seed) % 2 * 8; tries && !is_number(data, old); tries--)
        old = any_word(data, size, seed);
    unsigned known = seen_count[old.setting] < WORDS_KEPT ? seen_count[old.setting] : WORDS_KEPT;
    const char *text = is_number(data, old) || !known ? NUMBERS[(size_t)rand_r(seed) % PF_COUNT(NUMBERS)]
                                                      : seen[old.setting][(unsigned)rand_r(seed) % known];
    size_t length = strlen(text), rest = size - old.end;
    if (old.start + length + rest > max_size)
        return size;
    memmove(data + old.start + length, data + old.end, rest);
    memcpy(data + old.start, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return old.start + length + rest;
}

PF_EXPORT size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t max_size, unsigned seed)
{
    enum { LOOKED_AT = 16 };
    bool binary = size < LOOKED_AT || memchr(data, 0, LOOKED_AT) || data[0] == '\n';
    if (binary || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    for (int i = 0; i < 4; i++)
        remember(data, any_word(data, size, &seed));
    return swap_word(data, size, max_size, &seed);
}
