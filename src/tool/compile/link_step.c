#include "compile/link_step.h"

#include "compile/step.h"

#define LINKER_OPTION "--linker-path="

bool link_step_is(const Strings *step) {
    return *step_joined_value(step, LINKER_OPTION) ||
           (strings_contain(step, "-m") && strings_contain(step, "--eh-frame-hdr"));
}

// Such a link stays with clang's wrapper, which runs the linker afterwards.
static bool needs_wrapper(const Strings *step) {
    vec_each (arg, step)
        if (text_starts_with(*arg, "--should-extract=gfx") ||
            (text_starts_with(*arg, "--device-") && strstr(*arg, "=amdgcn")) ||
            text_equal(*arg, "-r") || text_equal(*arg, "--embed-bitcode"))
            return true;
    return false;
}

Command link_step_command(Arena *arena, const Strings *step, bool must_weld) {
    bool has_wrapper = *step_joined_value(step, LINKER_OPTION);
    const char *linker = has_wrapper ? step_joined_value(step, LINKER_OPTION) : step->items[0];
    Command command = {.args = *step, .purpose = "the link, in all"};
    if (!process_is_own_program(linker)) {
        if (!must_weld)
            return command;
        command.setting = arena_printf(arena, "FATWELD_LD=%s", linker);
        linker = process_own_file(arena, "bin/ld.fatweld");
    }
    command.args = step_without(arena, step, LINKER_OPTION, 0);
    if (has_wrapper && needs_wrapper(step))
        vec_push(arena, &command.args, arena_printf(arena, LINKER_OPTION "%s", linker));
    else
        command.args.items[0] = linker;
    return command;
}
