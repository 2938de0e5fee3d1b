// A managed variable lives where CUDA puts it. Its host symbol is then only a stale copy, and any
// code or data that still names the symbol is reported.
#include "link/stale_copies.h"

#include "format/offload.h"

#include <fatweld/managed.h>

static const char *managed_name(const Map *managed, const ElfSymbol *symbol) {
    if (map_get(managed, symbol->name))
        return symbol->name;
    // A static variable is named through its section.
    if (symbol->section && text_equal(symbol->section->name, FATWELD_MANAGED_SECTION))
        return *symbol->name ? symbol->name : "a static FATWELD_MANAGED variable";
    return NULL;
}

static bool may_name_host_copy(const ElfSection *section) {
    return !(section->header.sh_flags & SHF_ALLOC) ||
           text_equal(section->name, OFFLOAD_ENTRIES_SECTION) ||
           text_equal(section->name, FATWELD_MANAGED_USE_SECTION);
}

typedef VEC(const ElfSymbol *) SymbolList;

// clang makes a variable that lists what host code uses and another unit defines. Nothing reads it,
// so an address in it is no stale use. After `ld -r` there are several.
static SymbolList find_unread_lists(Arena *arena, const Unit *unit) {
    SymbolList lists = {0};
    vec_each (symbol, &unit->symbols)
        if (text_starts_with(symbol->name, "__clang_gpu_used_external"))
            vec_push(arena, &lists, symbol);
    return lists;
}

static bool lies_in_any(const SymbolList *symbols, const ElfSection *section, uint64_t offset) {
    vec_each (symbol, symbols)
        if ((*symbol)->section == section &&
            offset - (*symbol)->raw.st_value < (*symbol)->raw.st_size)
            return true;
    return false;
}

static bool check_unit(const Map *managed, const Unit *unit, Diag *diag) {
    SCOPED_ARENA(arena);
    Strings stale = {0};
    SymbolList unread = find_unread_lists(&arena, unit);
    vec_each (table, &unit->elf.sections) {
        const ElfSection *user = elf_section_at(&unit->elf, table->header.sh_info);
        if (table->header.sh_type != SHT_RELA || !user || may_name_host_copy(user))
            continue;
        ElfRelocations relocations;
        if (!elf_read_relocations(&arena, table, unit->symbols.count, &relocations, diag))
            return fail_in(diag, unit->name);
        vec_each (relocation, &relocations) {
            const char *name = managed_name(managed, &unit->symbols.items[relocation->symbol]);
            if (name && !lies_in_any(&unread, user, relocation->offset))
                strings_add_new(&arena, &stale, name);
        }
    }
    if (stale.count)
        warn(diag,
             "%s: host code uses a stale copy of %s, which is managed; reach it through "
             "fatweld_managed() from <fatweld/managed.h>",
             unit->name, strings_join(&arena, &stale, ", "));
    return true;
}

static void note_unchecked(const Plan *plan, const Unit *bitcode, Diag *diag) {
    vec_each (module, &plan->modules)
        vec_each (variable, &module->managed)
            if (bytes_contain(bitcode->bytes, variable->name)) {
                note(diag,
                     "%s: it was built with -flto, so a use of a stale copy of %s, which is "
                     "managed, would go unseen; link it once without to check",
                     bitcode->name, variable->name);
                return;
            }
}

bool stale_copies_report(const Plan *plan, const Inputs *inputs, Diag *diag) {
    SCOPED_ARENA(arena);
    Map managed = {0};
    vec_each (module, &plan->modules)
        vec_each (variable, &module->managed)
            map_put(&arena, &managed, variable->name, variable);
    vec_each (unit, &inputs->units)
        if (managed.count && !(*unit)->is_left_out && !check_unit(&managed, *unit, diag))
            return false;
    vec_each (unit, &inputs->bitcode_units)
        if (!(*unit)->is_left_out)
            note_unchecked(plan, *unit, diag);
    return true;
}
