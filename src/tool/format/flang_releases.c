#include "format/flang_releases.h"

#include "base/text.h"

#include <string.h>

// A release gets its row once the tests pass with it.
static const FlangRelease releases[] = {
    {.number = 19},
    {.number = 22,
     .target_groups = {4, 5, 7, 9, 10, 12},
     .map_type = "var_type",
     .map_data_type = "var_type",
     .hides_private_on_target = true,
     .runs_serial_code_in_all_threads = true},
    {.number = 23,
     .enters_without_mappers = true,
     .cpu_device_packs_arguments = true,
     .target_groups = {6, 7, 9, 11, 13, 15},
     .map_type = "var_ptr_type",
     .map_data_type = "var_ptr_ptr_type",
     .makes_device_variables_local = true,
     .has_brittle_recipes = true},
};

const FlangRelease *flang_newest_known(void) {
    return &releases[COUNT_OF(releases) - 1];
}

const FlangRelease *flang_release(unsigned number) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].number == number)
            return &releases[i];
    return NULL;
}

bool flang_is_later(unsigned number) {
    return number > flang_newest_known()->number;
}

unsigned flang_that_signed(Bytes text) {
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
    return newest;
}

unsigned flang_that_made(const ElfFile *file) {
    const ElfSection *comment = elf_section_named(file, ".comment");
    return comment ? flang_that_signed(comment->bytes) : 0;
}
