// The fatbins in a link's objects, which someone else built and registers.
#include "link/steps.h"

static bool can_adopt(const Link *link, const Unit *unit) {
    bool registers = false;
    for (size_t i = 0; i < COUNT_OF(weld_registrations); i++) {
        if (strings_contain(&link->line.wrapped, weld_registrations[i]))
            return false;
        registers |= unit_imports(unit, weld_registrations[i]);
    }
    return registers;
}

static void adopt(Link *link, const Unit *unit, const WeldedFatbin *welded) {
    vec_push(link->arena, &link->weld.plan.modules, welded->module);
    strings_add_new(link->arena, &link->runtime_files, "adopt.o");
    for (size_t i = 0; i < COUNT_OF(weld_registrations); i++)
        if (unit_imports(unit, weld_registrations[i]))
            strings_add_new(link->arena, &link->weld.plan.intercepted, weld_registrations[i]);
}

static bool plan_section(Link *link, Unit *unit, const ElfSection *section) {
    Fatbins fatbins;
    if (!fatbin_read_all(link->arena, section->bytes, &fatbins, link->diag))
        return fail_in(link->diag, unit->name);
    uint64_t growth = 0;
    vec_each (fatbin, &fatbins) {
        WeldedFatbin welded = {fatbin, unit->name, .can_adopt = can_adopt(link, unit),
                               .is_relocatable = !text_equal(section->name, FATBIN_SECTION)};
        if (!weld_fatbin(&link->weld, &welded))
            return false;
        if (!weld_fatbin_is_planned(&welded))
            continue;
        uint64_t offset = (uint64_t)(fatbin->bytes.data - section->bytes.data) + growth;
        Bytes rebuilt = fatbin_write(link->arena, fatbin);
        object_splice(unit_edit(link->arena, unit), elf_section_index(&unit->elf, section), offset,
                      fatbin->bytes.size, rebuilt);
        growth += rebuilt.size - fatbin->bytes.size;
        welded.module.owners_symbol = head_name_place(link, unit, section, offset);
        weld_place_fatbin(&link->weld, &welded, welded.module.owners_symbol);
        if (welded.module.slots.count)
            adopt(link, unit, &welded);
    }
    return true;
}

// This one lies among other data and cannot grow. So the owner is handed a new one in its place.
static bool plan_loose(Link *link, Unit *unit, const ElfSymbol *symbol) {
    Fatbins fatbins;
    if (!fatbin_read_all(link->arena, unit_symbol_bytes(symbol), &fatbins, link->diag))
        return fail_in(link->diag, unit->name);
    if (fatbins.count != 1 || !can_adopt(link, unit)) {
        warn(link->diag,
             "%s: any types in %s stay private to the device: its registration cannot be "
             "intercepted",
             unit->name, symbol->name);
        return true;
    }
    WeldedFatbin welded = {fatbins.items, unit->name, .can_adopt = true};
    if (!weld_fatbin(&link->weld, &welded))
        return false;
    if (!weld_fatbin_is_planned(&welded))
        return true;
    HeadFatbin added = head_add_fatbin(link, fatbin_write(link->arena, fatbins.items));
    welded.module.wrapper_symbol = added.wrapper_symbol;
    welded.module.owners_symbol =
        head_name_place(link, unit, symbol->section, symbol->raw.st_value);
    weld_place_fatbin(&link->weld, &welded, added.container_symbol);
    adopt(link, unit, &welded);
    return true;
}

bool fatbins_plan(Link *link) {
    vec_each (entry, &link->taken) {
        Unit *unit = *entry;
        if (!unit->may_have_device_code)
            continue;
        vec_each (section, &unit->elf.sections)
            if (fatbin_is_section(section->name) && !plan_section(link, unit, section))
                return false;
        if (!unit->may_hold_loose_fatbin)
            continue;
        vec_each (symbol, &unit->symbols)
            if (fatbin_has_magic(unit_symbol_bytes(symbol)) &&
                !fatbin_is_section(symbol->section->name) && !plan_loose(link, unit, symbol))
                return false;
    }
    return true;
}
