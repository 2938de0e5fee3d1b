// Hashes members with libcrypto, and edits RECORD a row at a time. Only a row's name is parsed, so
// that untouched rows keep their quoting and their line ends.
#include "tree/record.h"

#include "base/map.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

enum {
    HASH_STEP = 4 << 20,
};

void record_hash(const MappedFile *file, char hash[static 48]) {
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
    EVP_EncodeBlock((unsigned char *)hash, digest, (int)size);
    for (char *letter = hash; *letter; letter++) {
        if (*letter == '+')
            *letter = '-';
        else if (*letter == '/')
            *letter = '_';
    }
    hash[strcspn(hash, "=")] = 0;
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

static void add_figures(Buffer *out, const WheelChange *change) {
    buffer_printf(out, ",sha256=%s,%" PRIu64, change->hash, change->size);
}

Bytes record_update(Arena *arena, Bytes record, const WheelChanges *changes) {
    SCOPED_ARENA(temporary);
    Map by_name = {0};
    bool *has_row = arena_array(&temporary, bool, changes->count);
    vec_each (change, changes)
        map_put(&temporary, &by_name, change->member->name, change);
    Buffer out = {.arena = arena};
    Reader reader = {.bytes = record};
    for (size_t at = 0; at < record.size;) {
        SCOPED_ARENA(of_row);
        Row row = read_row(&of_row, &reader, at);
        const WheelChange *change = map_get(&by_name, buffer_text(&row.name));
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
        buffer_printf(&out, "\"%s\"", text_replace(&temporary, change->member->name, "\"", "\"\""));
        add_figures(&out, change);
        buffer_printf(&out, "\n");
    }
    return buffer_bytes(&out);
}
