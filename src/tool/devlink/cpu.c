// Clang drives this link, as it does for its own images, since it knows the start files.
#include "devlink/target.h"

#include "abi/channel.h"
#include "base/file.h"

static bool add_object(const Assembler *assembler, Bytes object, Strings *args, Diag *diag) {
    vec_push(assembler->arena, args, scratch_path(assembler->scratch, "device.o"));
    return file_write(*vec_last(args), object, diag);
}

bool devlink_for_cpu(const Assembler *assembler, const DevlinkRequest *request,
                     const DevlinkTarget *target, Bytes *code, Diag *diag) {
    Arena *arena = assembler->arena;
    const char *image = scratch_path(assembler->scratch, "image.so"),
               *log = scratch_path(assembler->scratch, "messages");
    Command command = {.stdout_path = log, .stderr_path = log};
    Strings *args = &command.args;
    vec_push(arena, args, LLVM_BIN_DIR "/clang");
    strings_add(arena, args, "--no-default-config",
                arena_printf(arena, "--target=%s", target->triple), "-shared",
                "-Wl,--no-undefined,-Bsymbolic,--gc-sections,--as-needed", "-o", image);
    if (*request->sysroot)
        vec_push(arena, args, arena_printf(arena, "--sysroot=%s", request->sysroot));
    if (bytes_contain(*code, FLUSH_ON_ERROR_SYMBOL))
        strings_add(arena, args, "-Wl,--wrap=" FLANG_FLUSH_SYMBOL);
    if (!add_object(assembler, *code, args, diag))
        return false;
    vec_each (native, &target->natives)
        if (!add_object(assembler, native->code, args, diag))
            return false;
    vec_each (flag, &target->linker_flags)
        strings_add(arena, args, "-Xlinker", *flag);
    vec_each (folder, &request->folders)
        strings_add(arena, args, "-L", *folder);
    strings_add_array(arena, args, request->libraries.items, request->libraries.count);
    int status;
    Bytes messages;
    if (!process_run(&command, &status, diag))
        return false;
    if (status == 0)
        return file_read(arena, image, code, diag);
    if (!file_read(arena, log, &messages, diag))
        return false;
    Strings lines = strings_split(arena, bytes_to_string(arena, messages), "\n");
    return fail(diag, "the device code for %s does not link: %s", target->triple,
                strings_abridge(arena, &lines));
}
