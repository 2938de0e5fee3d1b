#include "format/flang_releases.h"

#include "base/text.h"

#include <string.h>

// A release gets its row once the tests pass with it.
static const struct {
    unsigned release;
    bool is_known[FLANG_MAPS + 1];
} releases[] = {
    {19, {[FLANG_MAPS] = true}},
    {22, {[FLANG_MAPS] = true, [FLANG_HLFIR] = true}},
};

unsigned flang_newest_known(FlangPart part) {
    unsigned newest = 0;
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        newest = releases[i].is_known[part] ? releases[i].release : newest;
    return newest;
}

unsigned flang_unknown_release(Bytes text, FlangPart part) {
    static const char signature[] = "flang version ";
    Reader reader = {.bytes = text};
    unsigned newest = 0;
    for (const uint8_t *found;
         text.size && (found = memmem(text.data, text.size, signature, strlen(signature)));) {
        text = read_rest(&reader, (size_t)(found - reader.bytes.data) + strlen(signature));
        unsigned release = 0;
        for (size_t i = 0; i < text.size && i < 9 && text.data[i] >= '0' && text.data[i] <= '9';
             i++)
            release = 10 * release + text.data[i] - '0';
        newest = release > newest ? release : newest;
    }
    return newest > flang_newest_known(part) ? newest : 0;
}

unsigned flang_of_unknown_maps(const ElfFile *file) {
    const ElfSection *comment = elf_section_named(file, ".comment");
    return comment ? flang_unknown_release(comment->bytes, FLANG_MAPS) : 0;
}
