// The fatbins in a link's objects, which someone else built and registers.
#include "container/editable.h"
#include "container/find.h"
#include "link/finished_code.h"

typedef struct {
    Weld *weld;
    Additions *additions;
    Unit *unit;
    bool can_adopt; // we can stand between the unit and its registration
} Owner;

static bool can_adopt(const Unit *unit, const Strings *wrapped) {
    bool registers = false;
    for (size_t i = 0; i < COUNT_OF(weld_registrations); i++) {
        if (strings_contain(wrapped, weld_registrations[i]))
            return false;
        registers |= unit_imports(unit, weld_registrations[i]);
    }
    return registers;
}

static void adopt(const Owner *owner, const WeldedFatbin *welded) {
    Weld *weld = owner->weld;
    vec_push(weld->arena, &weld->plan.modules, welded->module);
    strings_add_new(weld->arena, &owner->additions->runtime_files, "adopt.o");
    for (size_t i = 0; i < COUNT_OF(weld_registrations); i++)
        if (unit_imports(owner->unit, weld_registrations[i]))
            strings_add_new(weld->arena, &weld->plan.intercepted, weld_registrations[i]);
}

// `growth` is how much the section's earlier containers have grown, and so how far this one has
// moved.
static bool plan_container(const Owner *owner, const Container *container, uint64_t *growth) {
    Weld *weld = owner->weld;
    Unit *unit = owner->unit;
    WeldedFatbin welded = {container_fatbin(container), unit->name, .can_adopt = owner->can_adopt,
                           .is_relocatable = container->is_relocatable};
    if (!welded.fatbin)
        return true;
    if (!weld_fatbin(weld, &welded))
        return false;
    if (!weld_fatbin_is_planned(&welded))
        return true;
    const ElfSection *section = container->section;
    uint64_t offset = (uint64_t)(container->bytes.data - section->bytes.data) + *growth;
    Bytes rebuilt = fatbin_write(weld->arena, welded.fatbin);
    object_splice(unit_edit(weld->arena, unit), elf_section_index(&unit->elf, section), offset,
                  container->bytes.size, rebuilt);
    *growth += rebuilt.size - container->bytes.size;
    welded.module.owners_symbol = additions_name_place(owner->additions, unit, section, offset);
    weld_place_fatbin(weld, &welded, welded.module.owners_symbol);
    if (welded.module.slots.count)
        adopt(owner, &welded);
    return true;
}

// A fatbin that lies among other data cannot grow. So a new one is added, which the runtime hands
// to cudart in its place.
static bool plan_loose(const Owner *owner, const ElfSymbol *symbol) {
    Weld *weld = owner->weld;
    Unit *unit = owner->unit;
    Search search = {weld->arena, .diag = weld->diag};
    if (!find_in_bytes(&search, &fatbin_format, NULL, unit_symbol_bytes(symbol)))
        return fail_in(weld->diag, unit->name);
    WeldedFatbin welded = {container_fatbin(search.found.items[0]), unit->name, .can_adopt = true};
    if (search.found.count != 1 || !welded.fatbin || !owner->can_adopt) {
        warn(weld->diag, "%s: any types in %s stay private to the device: %s", unit->name,
             symbol->name,
             welded.fatbin ? "its registration cannot be intercepted"
                           : "its version is newer than this fatweld");
        return true;
    }
    if (!weld_fatbin(weld, &welded))
        return false;
    if (!weld_fatbin_is_planned(&welded))
        return true;
    AddedFatbin added =
        additions_add_fatbin(owner->additions, fatbin_write(weld->arena, welded.fatbin));
    welded.module.wrapper_symbol = added.wrapper_symbol;
    welded.module.owners_symbol =
        additions_name_place(owner->additions, unit, symbol->section, symbol->raw.st_value);
    weld_place_fatbin(weld, &welded, added.container_symbol);
    adopt(owner, &welded);
    return true;
}

static bool plan_unit(const Owner *owner) {
    const Unit *unit = owner->unit;
    Containers containers;
    if (!unit_find_containers(owner->weld->arena, unit, &fatbin_format, &containers,
                              owner->weld->diag))
        return false;
    uint64_t growth = 0;
    for (size_t i = 0; i < containers.count; i++) {
        if (i && containers.items[i]->section != containers.items[i - 1]->section)
            growth = 0;
        if (!plan_container(owner, containers.items[i], &growth))
            return false;
    }
    if (!unit->may_hold_loose_fatbin)
        return true;
    vec_each (symbol, &unit->symbols)
        if (fatbin_has_magic(unit_symbol_bytes(symbol)) && !format_of_section(symbol->section) &&
            !plan_loose(owner, symbol))
            return false;
    return true;
}

bool fatbins_plan(Weld *weld, Additions *additions, const Units *taken, const Strings *wrapped) {
    vec_each (unit, taken)
        if ((*unit)->may_have_device_code &&
            !plan_unit(&(Owner){weld, additions, *unit, can_adopt(*unit, wrapped)}))
            return false;
    return true;
}
