// Fatbins that someone else built and registers. Each gets slots if all its code can have them.
// Otherwise its cubins are bound, and its PTX is left as it is.
#include "base/process.h"
#include "device/fatbin_slots.h"
#include "device/ptx_edit.h"
#include "link/steps.h"

static const char *const registrations[] = {"__cudaRegisterFatBinary",
                                            "_FortranACUFRegisterModule"};

// What became of one container.
typedef struct {
    Link *link;
    Unit *unit;
    Fatbin *fatbin;
    bool is_relocatable;
    PlanModule module;
    VEC(PlanImage) images; // with offsets in the new container
} Container;

static bool warn_about_ptx(Link *link, Arena *arena, Bytes code, const char *place) {
    Ptx ptx;
    if (!ptx_read(arena, code, &ptx, link->diag))
        return fail_in(link->diag, place);
    PtxPlan plan = ptx_plan(arena, &ptx, SHARE_ALL, &link->host);
    Strings types = {0};
    vec_each (node, &plan.graph.nodes)
        if ((*node)->type_info == TYPE_INFO_DESCRIPTOR && (*node)->host)
            vec_push(arena, &types, fortran_type_name(arena, (*node)->name));
    strings_sort(&types);
    if (types.count)
        warn(link->diag,
             "%s: still names the device's copy of %s, so a GPU that compiles this PTX will not "
             "share types; build a cubin for each GPU you use",
             place, strings_join(arena, &types, ", "));
    return true;
}

static bool bind_entry(Container *container, FatbinEntry *entry) {
    Link *link = container->link;
    bool is_ptx = entry->header.kind == FATBIN_PTX;
    // A relocatable cubin is never loaded. The device link's output is, and we meet that too.
    if (!is_ptx && (entry->header.kind != FATBIN_CUBIN || container->is_relocatable))
        return true;
    SCOPED_ARENA(arena);
    PlanImage planned = {.name = fatbin_entry_name(link->arena, entry)};
    const char *place = arena_printf(&arena, "%s: %s", container->unit->name, planned.name);
    Bytes code;
    if (!fatbin_entry_decode(&arena, entry, &code, link->diag))
        return fail_in(link->diag, place);
    if (!may_name_descriptor(code))
        return true;
    if (is_ptx)
        return warn_about_ptx(link, &arena, code, place);
    if (!binding_plan(link, &arena, code, place, &(Image){0}, &planned))
        return false;
    if (!planned.edits.count)
        return true;
    // Uncompressed, so that the runtime can write to it.
    planned.offset = fatbin_payload_offset(container->fatbin, entry);
    vec_push(link->arena, &container->images, planned);
    return fatbin_entry_set_code(link->arena, entry, code, CODEC_NONE, link->diag);
}

// We get the owner's handle by standing between it and the call that registers the fatbin.
static bool can_adopt(const Link *link, const Unit *unit) {
    bool registers = false;
    for (size_t i = 0; i < COUNT_OF(registrations); i++) {
        if (strings_contain(&link->line.wrapped, registrations[i]))
            return false;
        registers |= unit_imports(unit, registrations[i]);
    }
    return registers;
}

static void adopt(Container *container, LinkerRun *run) {
    Link *link = container->link;
    vec_push(link->arena, &link->plan.modules, container->module);
    strings_add_new(link->arena, &run->before,
                    process_own_file(link->arena, "lib/fatweld/adopt.o"));
    for (size_t i = 0; i < COUNT_OF(registrations); i++)
        if (unit_imports(container->unit, registrations[i]))
            strings_add_new(link->arena, &link->plan.intercepted, registrations[i]);
}

static bool plan_container(Container *container) {
    Link *link = container->link;
    FatbinSlotRules rules = {link->assembler, link->line.options.share, &link->host,
                             link->line.output, container->unit->name};
    if (!container->is_relocatable && can_adopt(link, container->unit) &&
        !fatbin_add_slots(&rules, container->fatbin, &link->plan, &container->module, link->diag))
        return false;
    vec_each (entry, &container->fatbin->entries) {
        if (entry->header.kind == FATBIN_LTO_IR && !container->is_relocatable)
            warn(link->diag,
                 "%s: %s: only NVIDIA's tools can read it, so any types in it stay private to the "
                 "device; link it to a cubin first",
                 container->unit->name, fatbin_entry_name(link->arena, entry));
        if (!container->module.slots.count && !bind_entry(container, entry))
            return false;
    }
    return true;
}

static bool is_changed(const Container *container) {
    return container->module.slots.count || container->images.count;
}

static void add_images(const Container *container, const char *symbol) {
    Link *link = container->link;
    link->plan.uses_cudart = true;
    vec_each (image, &container->images) {
        image->symbol = symbol;
        vec_push(link->arena, &link->plan.images, *image);
    }
}

static bool plan_section(Link *link, Unit *unit, const ElfSection *section, LinkerRun *run) {
    Fatbins fatbins;
    if (!fatbin_read_all(link->arena, section->bytes, &fatbins, link->diag))
        return fail_in(link->diag, unit->name);
    uint64_t growth = 0;
    vec_each (fatbin, &fatbins) {
        Container container = {link, unit, fatbin,
                               .is_relocatable = !text_equal(section->name, FATBIN_SECTION)};
        if (!plan_container(&container))
            return false;
        if (!is_changed(&container))
            continue;
        uint64_t offset = (uint64_t)(fatbin->bytes.data - section->bytes.data) + growth;
        Bytes rebuilt = fatbin_write(link->arena, fatbin);
        object_splice(unit_edit(link->arena, unit), elf_section_index(&unit->elf, section), offset,
                      fatbin->bytes.size, rebuilt);
        growth += rebuilt.size - fatbin->bytes.size;
        container.module.owners_symbol = binding_name_place(link, unit, section, offset);
        add_images(&container, container.module.owners_symbol);
        if (container.module.slots.count)
            adopt(&container, run);
    }
    return true;
}

// This one lies among other data and cannot grow. So the owner is handed a new one in its place.
static bool plan_loose(Link *link, Unit *unit, const ElfSymbol *symbol, LinkerRun *run) {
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
    Container container = {link, unit, fatbins.items, .is_relocatable = false};
    if (!plan_container(&container))
        return false;
    if (!is_changed(&container))
        return true;
    HeadFatbin added = head_add_fatbin(link, fatbin_write(link->arena, fatbins.items));
    container.module.wrapper_symbol = added.wrapper_symbol;
    container.module.owners_symbol =
        binding_name_place(link, unit, symbol->section, symbol->raw.st_value);
    add_images(&container, added.container_symbol);
    adopt(&container, run);
    return true;
}

bool fatbins_plan(Link *link, LinkerRun *run) {
    vec_each (entry, &link->taken) {
        Unit *unit = *entry;
        vec_each (section, &unit->elf.sections)
            if (fatbin_is_section(section->name) && !plan_section(link, unit, section, run))
                return false;
        if (!unit_may_hold_loose_fatbin(unit))
            continue;
        vec_each (symbol, &unit->symbols)
            if (fatbin_has_magic(unit_symbol_bytes(symbol)) &&
                !fatbin_is_section(symbol->section->name) && !plan_loose(link, unit, symbol, run))
                return false;
    }
    return true;
}
