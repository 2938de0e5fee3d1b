// Splits and writes words as GNU's response files do, and expands @FILE arguments within the limits
// of base/input_limits.h. A word that names no file stays as it is, as it does for a linker.
#include "base/words.h"

#include "base/file.h"
#include "base/input_limits.h"

#include <ctype.h>
#include <unistd.h>

static const char *read_word(Arena *arena, Reader *text, size_t *at) {
    Buffer word = {.arena = arena};
    uint8_t quote = 0;
    for (; *at < text->bytes.size; ++*at) {
        uint8_t c = read_u8(text, *at);
        if (c == '\\') {
            c = read_u8(text, ++*at);
            buffer_add(&word, &c, 1);
        } else if (quote && c == quote) {
            quote = 0;
        } else if (!quote && (c == '"' || c == '\'')) {
            quote = c;
        } else if (!quote && isspace(c)) {
            break;
        } else {
            buffer_add(&word, &c, 1);
        }
    }
    return buffer_text(&word);
}

Strings words_split(Arena *arena, Bytes text) {
    Strings words = {0};
    Reader reader = {.bytes = bytes_without_byte_order_mark(text)};
    for (size_t at = 0; at < reader.bytes.size; at++) {
        uint8_t c = read_u8(&reader, at);
        if (c && !isspace(c))
            vec_push(arena, &words, read_word(arena, &reader, &at));
    }
    return words;
}

Bytes words_join(Arena *arena, const char *const *words, size_t count) {
    Buffer text = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        buffer_add(&text, "\"", 1);
        for (const char *c = words[i]; *c; c++) {
            if (*c == '"' || *c == '\\')
                buffer_add(&text, "\\", 1);
            buffer_add(&text, c, 1);
        }
        buffer_add(&text, "\"\n", 2);
    }
    return buffer_bytes(&text);
}

static bool expand(Arena *arena, const Strings *words, int depth, int *files_read,
                   Strings *expanded, Diag *diag) {
    vec_each (word, words) {
        const char *path = text_after(*word, "@");
        if (!path || access(path, F_OK) != 0) {
            vec_push(arena, expanded, *word);
            continue;
        }
        if (depth == LIMIT_RESPONSE_FILE_NESTING)
            return fail(diag, "%s: response files nest more than %d deep; does one name itself?",
                        path, LIMIT_RESPONSE_FILE_NESTING);
        if (++*files_read > LIMIT_INDIRECT_FILES)
            return fail(diag, "%s: the line names more response files than the limit of %d", path,
                        LIMIT_INDIRECT_FILES);
        Bytes text;
        if (!file_read(arena, path, &text, diag))
            return false;
        Strings inner = words_split(arena, text);
        if (!expand(arena, &inner, depth + 1, files_read, expanded, diag))
            return false;
    }
    return true;
}

bool words_expand(Arena *arena, const Strings *words, Strings *expanded, Diag *diag) {
    *expanded = (Strings){0};
    return expand(arena, words, 0, &(int){0}, expanded, diag);
}
