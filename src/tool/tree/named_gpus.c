// Looks through files for a target, but only when the table of GPUs lacks it.
#include "tree/named_gpus.h"

#include "format/gpus.h"
#include "tree/operand.h"

static bool file_has_target(const char *path, unsigned sm) {
    SCOPED_ARENA(arena);
    Catalog catalog;
    if (!catalog_open(&arena, path, path, &catalog, &(Diag){.arena = &arena}))
        return false; // the job itself says what is wrong with it
    catalog_add_loose(&arena, &catalog);
    vec_each (container, &catalog.containers)
        vec_each (code, &(*container)->codes)
            if (code->target.arch.sm == sm)
                return true;
    return false;
}

static bool has_target(const char *path, unsigned sm) {
    SCOPED_ARENA(arena);
    Operand operand;
    operand_open(&arena, path, &operand, &(Diag){.arena = &arena});
    vec_each (file, &operand.files)
        if (file_has_target(file->path, sm))
            return true;
    return false;
}

static bool refuse(Arch stranger, const Strings *files, Diag *diag) {
    SCOPED_ARENA(arena);
    Strings names = {0};
    vec_each (gpu, &known_gpus)
        vec_push(&arena, &names, arena_printf(&arena, "%u", gpu->sm));
    return fail(diag,
                "%s is not a GPU that fatweld knows, and %s has %s code built for it; name "
                "one of %s",
                arch_name(&arena, stranger), files->count == 1 ? files->items[0] : "no file",
                files->count == 1 ? "no" : "any", strings_join(&arena, &names, ", "));
}

bool named_gpus_exist(const Archs *gpus, const Strings *files, Diag *diag) {
    vec_each (gpu, gpus) {
        bool exists = gpu_find(gpu->sm) != NULL;
        vec_each (path, files)
            exists = exists || has_target(*path, gpu->sm);
        if (!exists)
            return refuse(*gpu, files, diag);
    }
    return true;
}
