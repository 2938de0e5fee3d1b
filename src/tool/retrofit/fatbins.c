// Welds each fatbin that names a type descriptor, and puts the result in the file. One that changes
// is laid out again with its section. One that lies among ordinary data cannot grow, so it gets a
// new copy and a new wrapper, which the runtime hands to cudart in its place.
#include "retrofit/fatbins.h"

#include "container/editable.h"
#include "container/repack.h"

static bool find_descriptors(const Edit *edit, const Container *container, bool *names_one) {
    *names_one = false;
    vec_each (code, &container->codes) {
        SCOPED_ARENA(arena);
        Bytes bytes = {0};
        if (!code->is_opaque &&
            !code_decode(&arena, edit->catalog, container, code, &bytes, edit->diag))
            return false;
        *names_one =
            may_name_descriptor(bytes) || (code->kind == CODE_LTO_IR && !container->is_relocatable);
        if (*names_one)
            break;
    }
    return true;
}

// A fatbin among other constants cannot grow, so cudart is handed a new one in its place.
static bool needs_stand_in(const PlannedFatbin *fatbin) {
    return fatbin->welded.is_rewritten && fatbin->container->is_loose;
}

static void add_to_plan(PlannedFatbins *fatbins, Weld *weld, const Interceptions *interceptions,
                        PlannedFatbin fatbin) {
    Plan *plan = &weld->plan;
    PlanModule *module = &fatbin.welded.module;
    fatbin.place = places_new_name(fatbins->places);
    module->owners_symbol = fatbin.place;
    if (needs_stand_in(&fatbin)) {
        module->owners_symbol = places_new_name(fatbins->places);
        module->wrapper_symbol = places_new_name(fatbins->places);
    }
    places_define(fatbins->places, module->owners_symbol, fatbin.container->address);
    weld_place_fatbin(weld, &fatbin.welded, fatbin.place);
    vec_push(fatbins->edit->arena, &fatbins->list, fatbin);
    if (!module->slots.count && !module->wrapper_symbol)
        return;
    vec_push(fatbins->edit->arena, &plan->modules, *module);
    vec_each (interception, &interceptions->list)
        strings_add_new(fatbins->edit->arena, &plan->intercepted, interception->name);
}

bool fatbins_weld(PlannedFatbins *fatbins, Weld *weld, Interceptions *interceptions) {
    bool has_asked = false, can_adopt = false;
    vec_each (entry, &fatbins->edit->catalog->containers) {
        Container *container = *entry;
        bool names_descriptor = false;
        if (container_fatbin(container) &&
            !find_descriptors(fatbins->edit, container, &names_descriptor))
            return false;
        if (!names_descriptor)
            continue;
        if (!has_asked)
            can_adopt = interception_is_possible(interceptions);
        has_asked = true;
        PlannedFatbin fatbin = {
            {container_fatbin(container),
             container_place(fatbins->edit->arena, fatbins->edit->catalog, container),
             .is_relocatable = container->is_relocatable, .can_adopt = can_adopt},
            .container = container};
        if (!weld_fatbin(weld, &fatbin.welded))
            return false;
        file_forget(&fatbins->edit->catalog->file, container->bytes);
        if (needs_stand_in(&fatbin) && !can_adopt)
            warn(fatbins->edit->diag,
                 "%s: its types stay private to the device: it cannot grow in %s, and its "
                 "registration cannot be intercepted; use a copy that is not stripped",
                 fatbin.welded.place, container->section->name);
        else if (weld_fatbin_is_planned(&fatbin.welded))
            add_to_plan(fatbins, weld, interceptions, fatbin);
    }
    // With no calls to intercept, the file's cudart is static and stripped. The runtime must then
    // not use another cudart in the process, which knows nothing of this file.
    weld->plan.uses_cudart &= interceptions->list.count != 0;
    return true;
}

void fatbins_add_wrappers(PlannedFatbins *fatbins) {
    vec_each (fatbin, &fatbins->list) {
        if (!needs_stand_in(fatbin))
            continue;
        FatbinWrapper *wrapper = arena_new(fatbins->edit->arena, FatbinWrapper);
        *wrapper = (FatbinWrapper){.magic = FATBIN_WRAPPER_MAGIC, .version = 1};
        Piece bytes = piece_of_memory((Bytes){(const uint8_t *)wrapper, sizeof *wrapper});
        fatbin->wrapper = editor_add_section(
            fatbins->edit->editor,
            (NewSection){".fatweld.wrapper", SHT_PROGBITS, SHF_WRITE, FATBIN_ALIGNMENT,
                         pieces_of(fatbins->edit->arena, bytes), 0});
        places_define(fatbins->places, fatbin->welded.module.wrapper_symbol, fatbin->wrapper);
    }
}

static Pieces new_contents(const PlannedFatbins *fatbins, const PlannedFatbin *fatbin) {
    return pieces_of(fatbins->edit->arena,
                     piece_of_memory(fatbin_write(fatbins->edit->arena, fatbin->welded.fatbin)));
}

static const PlannedFatbin *find_planned(const PlannedFatbins *fatbins,
                                         const Container *container) {
    vec_each (fatbin, &fatbins->list)
        if (fatbin->container == container)
            return fatbin;
    return NULL;
}

static void repack_section(const PlannedFatbins *fatbins, const ElfSection *section) {
    Repack repack =
        repack_survey(fatbins->edit->arena, fatbins->edit->catalog, section, &(Addresses){0});
    vec_each (packed, &repack.containers) {
        const PlannedFatbin *fatbin = find_planned(fatbins, packed->container);
        if (fatbin && fatbin->welded.is_rewritten)
            packed->contents = new_contents(fatbins, fatbin);
        if (!fatbin || !packed->is_anchored)
            continue;
        repack.anchored_have_changed = true;
        warn(fatbins->edit->diag,
             "%s: something other than its registration refers to it, and will find the device's "
             "own types; link the file through fatweld",
             fatbin->welded.place);
    }
    repack_apply(fatbins->edit->arena, &repack, fatbins->edit->editor);
    vec_each (packed, &repack.containers) {
        const PlannedFatbin *fatbin = find_planned(fatbins, packed->container);
        if (fatbin)
            places_define(fatbins->places, fatbin->place, packed->address);
    }
}

void fatbins_place(const PlannedFatbins *fatbins) {
    vec_each (section, &fatbins->edit->file->elf.sections) {
        bool must_repack = editor_is_in_the_way(fatbins->edit->editor, section);
        vec_each (fatbin, &fatbins->list)
            must_repack |= fatbin->container->section == section && fatbin->welded.is_rewritten;
        if (must_repack && format_of_section(section) == &fatbin_format &&
            repack_is_possible(section))
            repack_section(fatbins, section);
    }
    vec_each (fatbin, &fatbins->list) {
        if (!needs_stand_in(fatbin))
            continue;
        uint64_t address =
            editor_add_section(fatbins->edit->editor,
                               (NewSection){".fatweld.fatbin", SHT_PROGBITS, 0, FATBIN_ALIGNMENT,
                                            new_contents(fatbins, fatbin), 0});
        places_define(fatbins->places, fatbin->place, address);
        editor_set_pointer(fatbins->edit->editor,
                           fatbin->wrapper + offsetof(FatbinWrapper, container),
                           (Pointer){.offset = address});
    }
}
