// Gets each unit's device symbols, from the worker for bitcode and from the symbol table for a
// cubin. Names that no unit defines are then looked for in the archive members that the host's link
// left out.
#include "link/cuda_symbols.h"

#include "device/driver_functions.h"
#include "format/cubin.h"

static void add_cubin_symbol(Arena *arena, const ElfSymbol *symbol, DeviceSymbols *symbols) {
    unsigned strength = ELF64_ST_BIND(symbol->raw.st_info);
    if (!symbol->section) {
        if (strength != STB_LOCAL)
            vec_push(arena, strength == STB_WEAK ? &symbols->wants : &symbols->needs, symbol->name);
        return;
    }
    bool is_variable = cubin_is_variable(symbol);
    if (strength != STB_LOCAL)
        vec_push(arena, strength == STB_WEAK && !is_variable ? &symbols->offers : &symbols->owns,
                 symbol->name);
    if (is_variable || cubin_is_kernel(symbol))
        vec_push(arena, is_variable ? &symbols->variables : &symbols->kernels, symbol->name);
}

static bool read_cubin_symbols(Arena *arena, CudaCode *code, Diag *diag) {
    Cubin cubin;
    if (!cubin_read(arena, code->bytes, &cubin, diag))
        return false;
    code->symbols = (DeviceSymbols){0};
    vec_each (symbol, &cubin.symbols)
        add_cubin_symbol(arena, symbol, &code->symbols);
    // A cubin does not say whether it takes a function's address, so it is taken to. That puts all
    // cubins in one module, which costs nothing: nvlink is no faster on several.
    vec_push(arena, &code->symbols.owns, FUNCTION_ADDRESSES);
    return true;
}

static bool read_symbols(Batch *batch, const CudaUnits *units, Diag *diag) {
    Arena *arena = batch->assembler.arena;
    DeviceUnits bitcode = {0};
    vec_each (unit, units)
        vec_each (code, &unit->codes)
            if (!code->is_cubin)
                vec_push(arena, &bitcode, (DeviceUnit){unit->name, .code = code->bytes});
    UnitResult *results;
    if (!batch_run_on_each(batch, TASK_SYMBOLS, &bitcode, &results, diag))
        return false;
    vec_each (unit, units)
        vec_each (code, &unit->codes)
            if (!code->is_cubin)
                code->symbols = results++->symbols;
            else if (!read_cubin_symbols(arena, code, diag))
                return fail_in(diag, unit->name);
    return true;
}

static void define(Arena *arena, const CudaUnit *unit, const Strings *names, Map *definers) {
    vec_each (name, names)
        if (!map_get(definers, *name))
            map_put(arena, definers, *name, unit);
}

void cuda_symbols_add_definitions(Arena *arena, const CudaUnit *unit, Map *definers) {
    vec_each (code, &unit->codes) {
        define(arena, unit, &code->symbols.owns, definers);
        define(arena, unit, &code->symbols.offers, definers);
    }
}

bool cuda_symbol_is_mathematical(const char *name) {
    return text_starts_with(name, "__nv_");
}

bool cuda_symbol_is_open(const Map *definers, const char *name) {
    return !map_get(definers, name) && !cuda_symbol_is_mathematical(name) &&
           !driver_always_provides(name);
}

static void add_open_names(Arena *arena, const CudaUnit *unit, const Map *definers, Strings *open) {
    vec_each (code, &unit->codes)
        vec_each (name, &code->symbols.needs)
            if (cuda_symbol_is_open(definers, *name))
                vec_push(arena, open, *name);
}

// As in the host's link, the first archive member that defines a name is taken. Only its device
// code is used.
bool cuda_symbols_resolve(Batch *batch, const CudaInputs *inputs, CudaUnits *units, Diag *diag) {
    SCOPED_ARENA(arena);
    if (!read_symbols(batch, &inputs->units, diag))
        return false;
    Map definers = {0}, spare_definers = {0};
    Strings open = {0};
    *units = (CudaUnits){0};
    vec_each (unit, &inputs->units) {
        vec_push(batch->assembler.arena, units, *unit);
        cuda_symbols_add_definitions(&arena, unit, &definers);
    }
    vec_each (unit, &inputs->units)
        add_open_names(&arena, unit, &definers, &open);
    if (open.count && !read_symbols(batch, &inputs->spares, diag))
        return false;
    vec_each (spare, &inputs->spares)
        cuda_symbols_add_definitions(&arena, spare, &spare_definers);
    for (size_t i = 0; i < open.count; i++) {
        const CudaUnit *spare = map_get(&spare_definers, open.items[i]);
        if (!spare || map_get(&definers, open.items[i]))
            continue;
        vec_push(batch->assembler.arena, units, *spare);
        cuda_symbols_add_definitions(&arena, spare, &definers);
        add_open_names(&arena, spare, &definers, &open);
    }
    return true;
}
