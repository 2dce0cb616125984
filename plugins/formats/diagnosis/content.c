/* Recognises failed downloads and bad transfers by their bytes. */
#include "content.h"

#include <ctype.h>
#include <strings.h>

#define BYTES(text)            \
    {                          \
        text, sizeof(text) - 1 \
    }
#define ARCHIVE(kind, tool) "this is a " kind " archive; unpack it first, with `" tool "`", true
#define WEB_PAGE "this is a web page, probably a server's error or login page; download the file itself"
#define PICKLE "this is a Python pickle, such as a training checkpoint; export the model with paddle.jit.save"
#define UTF_16 "this is UTF-16 text; save it as UTF-8"

// clang-format off
static const struct { size_t offset; pf_bytes magic; const char *cause; bool is_archive; } SIGNATURES[] = {
    {0, BYTES("version https://git-lfs"), "this is a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {257, BYTES("ustar"), ARCHIVE("tar", "tar xf")},
    {0, BYTES("\x1F\x8B\x08"), ARCHIVE("gzip", "tar xf")},
    {0, BYTES("BZh"), ARCHIVE("bzip2", "tar xf")},
    {0, BYTES("\xFD" "7zXZ"), ARCHIVE("xz", "tar xf")},
    {0, BYTES("\x28\xB5\x2F\xFD"), ARCHIVE("zstd", "tar xf")},
    {0, BYTES("PK\x03\x04"), ARCHIVE("zip", "unzip")},
    {0, BYTES("7z\xBC\xAF"), ARCHIVE("7z", "7z x")},
    {0, BYTES("Rar!"), ARCHIVE("rar", "unrar x")},
    {0, BYTES("\x80\x04\x95"), PICKLE},
    {0, BYTES("\x80\x02}"), PICKLE},
    {0, BYTES("\xFF\xFE"), UTF_16},
    {0, BYTES("\xFE\xFF"), UTF_16},
    {0, BYTES("{\0"), UTF_16},
    {0, BYTES("\0{"), UTF_16},
};
// clang-format on

static size_t zeros_at_end(pf_bytes content)
{
    size_t count = 0;
    while (count < content.len && !((const char *)content.at)[content.len - 1 - count])
        count++;
    return count;
}

static bool is_web_page(pf_bytes content)
{
    static const char *const OPENINGS[] = {"<!doctype", "<html", "<head", "<?xml"};
    const char *at = content.at, *end = at + content.len;
    while (at < end && (isspace((unsigned char)*at) || (*at && strchr("\xEF\xBB\xBF", *at))))
        at++;
    for (size_t i = 0; i < PF_COUNT(OPENINGS); i++)
        if ((size_t)(end - at) >= strlen(OPENINGS[i]) &&
            strncasecmp(at, OPENINGS[i], strlen(OPENINGS[i])) == 0)
            return true;
    return false;
}

/* Such as {"error": "not found"}, or just "404: Not Found". */
static const char *server_message(pf_ctx *cx, pf_bytes content)
{
    enum { LONGEST = 1024, SHOWN = 100 };
    static const char *const WORDS[] = {"\"error",   "\"message\"", "\"msg\"",  "\"detail\"",
                                        "not found", "denied",      "forbidden"};
    if (content.len > LONGEST || memchr(content.at, 0, content.len) || *(const char *)content.at == '\n')
        return NULL;
    const char *text = pf_text(cx, "%.*s", (int)content.len, (const char *)content.at);
    size_t line = strcspn(text, "\r\n");
    for (size_t i = 0; i < PF_COUNT(WORDS); i++)
        if (strcasestr(text, WORDS[i]))
            return pf_text(cx, "this is a server's error message (%.*s); download the file again",
                           line < SHOWN ? (int)line : SHOWN, text);
    return NULL;
}

static const char *wrong_kind_of(pf_ctx *cx, pf_bytes content, bool *is_archive)
{
    if (!content.len)
        return "the file is empty; download or copy it again";
    for (size_t i = 0; i < PF_COUNT(SIGNATURES); i++)
        if (content.len >= SIGNATURES[i].offset + SIGNATURES[i].magic.len &&
            memcmp((const char *)content.at + SIGNATURES[i].offset, SIGNATURES[i].magic.at,
                   SIGNATURES[i].magic.len) == 0) {
            *is_archive = SIGNATURES[i].is_archive;
            return SIGNATURES[i].cause;
        }
    if (zeros_at_end(content) == content.len)
        return "the file holds only zeros, as after a download that never ran; fetch it again";
    return is_web_page(content) ? WEB_PAGE : server_message(cx, content);
}

/* In intact binary data, one line feed in 256 follows a carriage return. */
static bool has_converted_newlines(pf_bytes content)
{
    enum { FEWEST_TO_TELL_IF_ALL = 3, FEWEST_TO_TELL_IF_NONE = 4096 };
    const char *bytes = content.at;
    size_t feeds = 0, after_returns = 0;
    for (const char *at = bytes; (at = memchr(at, '\n', content.len - (size_t)(at - bytes))); at++, feeds++)
        after_returns += at > bytes && at[-1] == '\r';
    bool binary = memchr(bytes, 0, content.len);
    /* Weights begin with zeros and look random. In a graph, line feeds are tags, and seldom follow a return.
     */
    return binary && (after_returns == feeds ? feeds >= FEWEST_TO_TELL_IF_ALL
                                             : !*bytes && !after_returns && feeds >= FEWEST_TO_TELL_IF_NONE);
}

static const char *corruption_in(pf_ctx *cx, pf_bytes content)
{
    enum { SUSPICIOUS_ZEROS = 128 };
    if (!content.len)
        return NULL;
    if (has_converted_newlines(content))
        return "its line endings were converted; transfer it again in binary mode, and mark it binary for "
               "Git";
    size_t zeros = zeros_at_end(content);
    return zeros < SUSPICIOUS_ZEROS
               ? NULL
               : pf_text(cx, "its last %zu bytes are zeros, as after a download that stopped; fetch it again",
                         zeros);
}

diagnosis diagnose_content(pf_ctx *cx, pf_bytes content)
{
    diagnosis found = {.corruption = corruption_in(cx, content)};
    found.wrong_kind = wrong_kind_of(cx, content, &found.is_archive);
    return found;
}
