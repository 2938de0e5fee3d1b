// Welds a fatbin that someone else built. Slots are tried first, since the GPU then fills them
// itself. Failing that, each cubin and each PTX entry gets a list of patches, and is stored
// uncompressed so that the runtime can apply them before CUDA loads it.
#include "format/fatbin_concat.h"
#include "weld/weld.h"

const char *const weld_registrations[2] = {"__cudaRegisterFatBinary", "_FortranACUFRegisterModule"};

// Relocatable PTX is only warned about. The driver may link it with other units' code, which is not
// here to show whether sharing is safe.
static bool warn_about_relocatable(Weld *weld, Arena *arena, Bytes ptx, const char *place) {
    Image image;
    if (!image_read(arena, ptx, &image, weld->diag))
        return fail_in(weld->diag, place);
    Decision decision = privacy_decide(&image.graph, &(ShareRules){SHARE_ALL, .host = &weld->host});
    if (decision.shared.count)
        warn(weld->diag,
             "%s: still names the device's copy of %s, so a GPU that compiles this PTX will not "
             "share types; build a cubin for each GPU you use",
             place, graph_type_names(arena, &decision.shared));
    return true;
}

static bool patch_entry(Weld *weld, WeldedFatbin *welded, FatbinEntry *entry) {
    // A relocatable cubin is never loaded. The device link's output is, and that is a fatbin of its
    // own.
    if (entry->header.kind != FATBIN_PTX &&
        (entry->header.kind != FATBIN_CUBIN || welded->is_relocatable))
        return true;
    SCOPED_ARENA(arena);
    PlanImage planned = {.name = fatbin_entry_name(weld->arena, entry)};
    const char *place = arena_printf(&arena, "%s: %s", welded->place, planned.name);
    Bytes code;
    if (!fatbin_entry_decode(&arena, entry, &code, weld->diag))
        return fail_in(weld->diag, place);
    if (!may_name_descriptor(code))
        return true;
    if (welded->is_relocatable)
        return warn_about_relocatable(weld, &arena, code, place);
    Image image;
    if (!weld_image(weld, &arena, code, place, true, &image, &planned))
        return false;
    if (!planned.edits.count)
        return true;
    planned.offset = fatbin_payload_offset(welded->fatbin, entry);
    vec_push(weld->arena, &welded->images, planned);
    if (fatbin_entry_codec(entry) == CODEC_NONE && image.code.size == code.size)
        return true;
    // Uncompressed, so that the runtime can write to it.
    welded->is_rewritten = true;
    return fatbin_entry_set_code(weld->arena, entry, image.code, CODEC_NONE, weld->diag);
}

static bool find_descriptor_in_members(const Fatbin *fatbin, bool *names_one, Diag *diag) {
    *names_one = false;
    vec_each (entry, &fatbin->entries) {
        SCOPED_ARENA(arena);
        Bytes members;
        if (*names_one || !fatbin_list_members(&arena, entry).count)
            continue;
        if (!fatbin_entry_decode(&arena, entry, &members, diag))
            return fail_in(diag, "a concatenated entry");
        *names_one = may_name_descriptor(members);
    }
    return true;
}

// Slots and patches both work on one entry at a time, so concatenated ones are taken apart first.
bool weld_fatbin(Weld *weld, WeldedFatbin *welded) {
    bool must_separate;
    if (!find_descriptor_in_members(welded->fatbin, &must_separate, weld->diag) ||
        (must_separate && !fatbin_separate(weld->arena, welded->fatbin, weld->diag)))
        return fail_in(weld->diag, welded->place);
    if (!welded->is_relocatable && welded->can_adopt && !weld_fatbin_slots(weld, welded))
        return false;
    vec_each (entry, &welded->fatbin->entries) {
        if (entry->header.kind == FATBIN_LTO_IR && !welded->is_relocatable)
            warn(weld->diag,
                 "%s: %s: only NVIDIA's tools can read it, so any types in it stay private to the "
                 "device; link it to a cubin first",
                 welded->place, fatbin_entry_name(weld->arena, entry));
        if (!welded->module.slots.count && !patch_entry(weld, welded, entry))
            return false;
    }
    welded->is_rewritten |= must_separate && weld_fatbin_is_planned(welded);
    return true;
}

bool weld_fatbin_is_planned(const WeldedFatbin *welded) {
    return welded->module.slots.count || welded->images.count;
}

void weld_place_fatbin(Weld *weld, const WeldedFatbin *welded, const char *symbol) {
    weld->plan.uses_cudart = true;
    vec_each (image, &welded->images) {
        image->symbol = symbol;
        vec_push(weld->arena, &weld->plan.images, *image);
    }
}
