// Users name kernels and variables as the source does; the module has their mangled symbols.
#include "device/worker/worker.h"

#include <ctype.h>
#include <string.h>

static bool is_mangling_of(Arena *arena, const char *symbol, const char *name, bool is_kernel) {
    if (text_starts_with(symbol, "_Q")) {
        char *lower_case = arena_printf(arena, "%c%s", is_kernel ? 'P' : 'E', name);
        for (char *c = lower_case + 1; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        return text_ends_with(symbol, lower_case);
    }
    // C++, outside any namespace. The L marks a static.
    return text_starts_with(symbol, arena_printf(arena, "_Z%zu%s", strlen(name), name)) ||
           text_starts_with(symbol, arena_printf(arena, "_ZL%zu%s", strlen(name), name));
}

static Values candidates(Worker *worker, bool is_kernel) {
    Values values = {0};
    each_function (function, worker->module)
        if (is_kernel && !LLVMIsDeclaration(function))
            vec_push(worker->arena, &values, function);
    each_global (global, worker->module)
        if (!is_kernel)
            vec_push(worker->arena, &values, global);
    return values;
}

bool lookup_user_name(Worker *worker, const char *name, bool is_kernel, LLVMValueRef *found) {
    SCOPED_ARENA(arena);
    Values values = candidates(worker, is_kernel);
    Strings matches = {0};
    *found = NULL;
    vec_each (value, &values) {
        bool is_exact = text_equal(ir_name(*value), name);
        if (is_exact || is_mangling_of(&arena, ir_name(*value), name, is_kernel)) {
            *found = *value;
            vec_push(&arena, &matches, ir_name(*value));
        }
        if (is_exact)
            return true;
    }
    if (matches.count > 1)
        return fail(worker->diag, "%s could mean %s; give one of these symbols", name,
                    strings_join(&arena, &matches, " or "));
    if (*found)
        return true;
    const char *what = is_kernel ? "kernel" : "variable";
    if (worker->job.scope == STAGE_PART)
        return fail(worker->diag, "it has no device %s named %s; check the spelling", what, name);
    // One FATWELD_FLAGS serves all the links of a build.
    warn(worker->diag, "%s: there is no device %s named %s", worker->job.output_name, what, name);
    return true;
}
