#include "format/fatbin.h"
#include "format/offload.h"
#include "fuzz.h"

#include <string.h>

static bool same(Bytes left, Bytes right) {
    return left.size == right.size && (!left.size || memcmp(left.data, right.data, left.size) == 0);
}

// What is read is written back byte for byte, and each codec gives back what it was given.
void fuzz_fatbin(Arena *arena, Bytes input, Diag *diag) {
    Fatbins fatbins;
    if (!fatbin_read_all(arena, input, &fatbins, diag))
        return;
    vec_each (fatbin, &fatbins) {
        require(same(fatbin_write(arena, fatbin), fatbin->bytes));
        vec_each (entry, &fatbin->entries) {
            SCOPED_ARENA(temporary);
            Bytes code, again;
            fatbin_entry_options(&temporary, entry);
            fatbin_entry_source(&temporary, entry);
            if (entry->header.uncompressed_size > 1 << 20 ||
                !fatbin_entry_decode(&temporary, entry, &code, diag) || !code.size)
                continue;
            for (Codec codec = CODEC_LZ4; codec <= CODEC_ZSTD; codec++)
                require(fatbin_entry_set_code(&temporary, entry, code, codec, diag) &&
                        fatbin_entry_decode(&temporary, entry, &again, diag) && same(code, again));
        }
    }
}

// Whatever version was read, what is written reads back the same.
void fuzz_offload(Arena *arena, Bytes input, Diag *diag) {
    OffloadImages images, again;
    if (!offload_read_all(arena, input, &images, diag))
        return;
    vec_each (image, &images) {
        SCOPED_ARENA(temporary);
        Buffer written = {.arena = &temporary};
        offload_write(&written, image);
        require(offload_read_all(&temporary, buffer_bytes(&written), &again, diag) &&
                again.count == 1);
        require(same(image->image, again.items->image) &&
                image->properties.count == again.items->properties.count);
        require(strcmp(offload_target_name(image), offload_target_name(again.items)) == 0);
    }
}
