// Recognises the packager's step in exactly the form that flang 22 gives it, and writes the same
// offload binaries with format/offload.h. Any other form is left to the real program.
#include "compile/packager.h"

#include "base/replacement.h"
#include "format/offload.h"

#include <elf.h>

// Another release's packager may write another format.
#define PACKAGER LLVM_BIN_DIR "/llvm-offload-binary"

// The packager tells an image's kind by its name, unless it is bitcode.
static bool read_object(Arena *arena, const char *path, Bytes *object) {
    return text_ends_with(path, ".o") && file_is_regular(path) &&
           file_read(arena, path, object, &(Diag){.arena = arena}) &&
           bytes_start_with(*object, ELFMAG);
}

// Takes only --image=file=OBJECT,triple=TRIPLE,arch=ARCH,kind=openmp.
static bool add_image(Arena *arena, const char *option, Buffer *binaries) {
    Strings parts = strings_split(arena, option, ",");
    if (parts.count != 4 || !text_equal(parts.items[3], "kind=openmp"))
        return false;
    const char *path = text_after(parts.items[0], "--image=file="),
               *triple = text_after(parts.items[1], "triple="),
               *arch = text_after(parts.items[2], "arch=");
    OffloadImage image = {.image_kind = OFFLOAD_IMAGE_OBJECT, .offload_kind = OFFLOAD_OPENMP};
    if (!path || !triple || !arch || !read_object(arena, path, &image.image))
        return false;
    vec_push(arena, &image.properties, (OffloadProperty){"triple", triple});
    vec_push(arena, &image.properties, (OffloadProperty){"arch", arch});
    offload_write(binaries, &image);
    return true;
}

bool packager_stand_in(Arena *arena, const Strings *step, bool *is_done, Diag *diag) {
    enum {
        OUTPUT_OPTION = 1,
        OUTPUT,
        FIRST_IMAGE,
    };
    Buffer binaries = {.arena = arena};
    *is_done = step->count > FIRST_IMAGE && text_equal(step->items[OUTPUT_OPTION], "-o") &&
               file_same(step->items[0], PACKAGER);
    for (size_t i = FIRST_IMAGE; *is_done && i < step->count; i++)
        *is_done = add_image(arena, step->items[i], &binaries);
    return !*is_done || replace_file(step->items[OUTPUT], buffer_bytes(&binaries), diag);
}
