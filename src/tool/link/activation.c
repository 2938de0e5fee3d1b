// Activation can wait for the first launch only if every launch goes through a call that we wrap.
#include "link/activation.h"

#include <string.h>

static const char *const launches[] = {TABLE_LAUNCH_FUNCTIONS(TABLE_FUNCTION_NAME)};
static const char *const interceptable[] = {TABLE_INTERCEPTED_FUNCTIONS(TABLE_FUNCTION_NAME)};

// Any call that starts a kernel, or that finds a function which does.
static bool may_launch(const char *symbol) {
    static const char *const prefixes[] = {
        "cudaLaunch",    "__cudaLaunch",     "cudaGraphLaunch",         "cuLaunch",
        "cuGraphLaunch", "cuGetProcAddress", "cudaGetDriverEntryPoint", "_FortranACUFLaunch",
        "__tgt_target"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(symbol, prefixes[i]))
            return !strstr(symbol, "LaunchHostFunc");
    return false;
}

static bool is_relevant(const ElfSymbol *symbol) {
    return ELF64_ST_BIND(symbol->raw.st_info) != STB_LOCAL &&
           !text_starts_with(symbol->name, "_Q") &&
           (may_launch(symbol->name) || text_is_one_of(symbol->name, interceptable));
}

bool activation_may_care_about(const Unit *unit) {
    static const char *const parts[] = {"cuda", "cuLaunch", "cuG", "CUFLaunch", "__tgt_target"};
    if (elf_type(unit->bytes) != ET_REL) // a shared library's own launches are not this link's
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (bytes_contain(unit->names.of_symbols, parts[i]))
            return true;
    return false;
}

bool activation_cares_about(const Unit *unit) {
    vec_each (symbol, &unit->symbols)
        if (symbol->raw.st_shndx == SHN_UNDEF && is_relevant(symbol))
            return true;
    return false;
}

// The launch functions that the units call. Those of flang's runtime are left out if they are
// linked in, since they then end in cudart calls that are wrapped too.
static Strings find_imports(Arena *arena, const Units *taken) {
    Strings referred = {0}, defined = {0}, imports = {0};
    vec_each (unit, taken)
        vec_each (symbol, &(*unit)->symbols)
            if (is_relevant(symbol))
                strings_add_new(arena, symbol->section ? &defined : &referred, symbol->name);
    vec_each (name, &referred)
        if (!text_starts_with(*name, "_Fortran") || !strings_contain(&defined, *name))
            vec_push(arena, &imports, *name);
    return imports;
}

static bool can_wait(const Strings *imports, const Strings *wrapped) {
    vec_each (name, wrapped)
        if (text_is_one_of(*name, interceptable))
            return false;
    bool has_launch = false;
    vec_each (name, imports) {
        if (!text_is_one_of(*name, interceptable))
            return false;
        has_launch |= text_is_one_of(*name, launches);
    }
    return has_launch;
}

void activation_put_off(Plan *plan, Additions *additions, const Units *taken,
                        const Strings *wrapped) {
    Arena *arena = additions->arena;
    Strings imports = find_imports(arena, taken);
    if (!can_wait(&imports, wrapped))
        return;
    plan->flags |= TABLE_WAITS_FOR_LAUNCH;
    strings_add_array(arena, &plan->intercepted, imports.items, imports.count);
    vec_push(arena, &additions->runtime_files, "launch.o");
}
