// Hashes files with libcrypto, and edits RECORD a row at a time. Untouched rows keep their quoting
// and their line ends.
#include "tree/record.h"

#include "base/map.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

enum {
    HASH_STEP = 4 << 20,
};

// The hash is SHA-256, in URL-safe base64 with no padding.
RecordRow record_row_of(Arena *arena, const char *name, const MappedFile *file) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit(context, EVP_sha256()))
        abort(); // it is out of memory
    for (size_t at = 0; at < file->bytes.size; at += HASH_STEP) {
        size_t rest = file->bytes.size - at;
        Bytes piece = {file->bytes.data + at, rest < HASH_STEP ? rest : HASH_STEP};
        EVP_DigestUpdate(context, piece.data, piece.size);
        file_forget(file, piece);
    }
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size;
    EVP_DigestFinal(context, digest, &size);
    EVP_MD_CTX_free(context);
    char hash[2 * EVP_MAX_MD_SIZE];
    EVP_EncodeBlock((unsigned char *)hash, digest, (int)size);
    for (char *letter = hash; *letter; letter++) {
        if (*letter == '+')
            *letter = '-';
        else if (*letter == '/')
            *letter = '_';
    }
    return (RecordRow){name, arena_printf(arena, "sha256=%.*s", (int)strcspn(hash, "="), hash),
                       file->bytes.size};
}

typedef struct {
    Buffer name;
    size_t name_end, end; // offsets in RECORD; `end` is that of the line end
} Row;

// Within quotes, a doubled quote stands for one, and commas and line ends are plain text.
static Row read_row(Arena *arena, Reader *record, size_t start) {
    Row row = {.name = {.arena = arena}};
    bool is_quoted = false;
    size_t at = start;
    for (; at < record->bytes.size; at++) {
        uint8_t letter = read_u8(record, at);
        if (!is_quoted && (letter == ',' || letter == '\r' || letter == '\n'))
            break;
        if (letter == '"' && is_quoted && read_u8(record, at + 1) == '"') {
            at++;
        } else if (letter == '"' && (is_quoted || at == start)) {
            is_quoted = !is_quoted;
            continue;
        }
        buffer_add(&row.name, &letter, 1);
    }
    row.name_end = at;
    while (at < record->bytes.size && read_u8(record, at) != '\r' && read_u8(record, at) != '\n')
        at++;
    row.end = at;
    return row;
}

RecordRows record_read(Arena *arena, Bytes record) {
    RecordRows rows = {0};
    Reader reader = {.bytes = record};
    for (size_t at = 0; at < record.size;) {
        SCOPED_ARENA(of_row);
        Row row = read_row(&of_row, &reader, at);
        Strings figures = strings_split(
            &of_row,
            bytes_to_string(&of_row, read_slice(&reader, row.name_end, row.end - row.name_end)),
            ",\"");
        if (row.name.size)
            vec_push(
                arena, &rows,
                (RecordRow){arena_printf(arena, "%s", buffer_text(&row.name)),
                            figures.count == 2 ? arena_printf(arena, "%s", figures.items[0]) : "",
                            figures.count == 2 ? strtoull(figures.items[1], NULL, 10) : 0});
        at = row.end + 1;
    }
    return rows;
}

static void add_figures(Buffer *out, const RecordRow *change) {
    buffer_printf(out, ",%s,%" PRIu64, change->hash, change->size);
}

Bytes record_update(Arena *arena, Bytes record, const RecordRows *changes) {
    SCOPED_ARENA(temporary);
    Map by_name = {0};
    bool *has_row = arena_array(&temporary, bool, changes->count);
    vec_each (change, changes)
        map_put(&temporary, &by_name, change->name, change);
    Buffer out = {.arena = arena};
    Reader reader = {.bytes = record};
    for (size_t at = 0; at < record.size;) {
        SCOPED_ARENA(of_row);
        Row row = read_row(&of_row, &reader, at);
        const RecordRow *change = map_get(&by_name, buffer_text(&row.name));
        buffer_add_bytes(&out, read_slice(&reader, at, (change ? row.name_end : row.end) - at));
        if (change) {
            add_figures(&out, change);
            has_row[change - changes->items] = true;
        }
        uint8_t line_end = row.end < record.size ? read_u8(&reader, row.end) : '\n';
        buffer_add(&out, &line_end, 1);
        at = row.end + 1;
    }
    vec_each (change, changes) {
        if (has_row[change - changes->items])
            continue;
        buffer_printf(&out, "\"%s\"", text_replace(&temporary, change->name, "\"", "\"\""));
        add_figures(&out, change);
        buffer_printf(&out, "\n");
    }
    return buffer_bytes(&out);
}
