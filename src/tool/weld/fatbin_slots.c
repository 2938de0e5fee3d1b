// Gives a fatbin managed slots for its type descriptors. Each PTX entry is edited, and each cubin
// is compiled again from the edited PTX that it came from. The comment on weld_fatbin_slots in
// weld.h says when that is given up in favour of patching.
#include "base/words.h"
#include "device/ptx_edit.h"
#include "device/rebuild.h"
#include "format/cubin.h"
#include "weld/weld.h"

typedef struct {
    FatbinEntry *entry;
    Ptx ptx;
    PtxPlan plan;
    Bytes edited;
    Strings slots;
} Source;

typedef struct {
    Arena *arena;
    const Weld *weld;
    const char *place;
    Fatbin *fatbin;
    VEC(Source *) sources;
    const Source **source_of; // for each entry; null if it has none
} Work;

static bool read_sources(Work *work, Diag *diag) {
    // All the entries share one tag, so that their slots have the same names.
    const char *tag = NULL;
    vec_each (entry, &work->fatbin->entries) {
        Bytes text;
        if (entry->header.kind != FATBIN_PTX)
            continue;
        if (!fatbin_entry_decode(work->arena, entry, &text, diag))
            return fail_in(diag, fatbin_entry_name(work->arena, entry));
        if (!may_name_descriptor(text))
            continue;
        Source *source = arena_new(work->arena, Source);
        source->entry = entry;
        if (!ptx_read(work->arena, text, &source->ptx, diag))
            return fail_in(diag, fatbin_entry_name(work->arena, entry));
        source->plan = ptx_plan(work->arena, &source->ptx, work->weld->mode, &work->weld->host);
        tag = tag ? tag : ptx_unit_tag(work->arena, &source->ptx, work->weld->output);
        source->edited = ptx_edit(work->arena, &source->plan, tag, &(Strings){0}, &source->slots);
        strings_sort(&source->slots);
        vec_push(work->arena, &work->sources, source);
    }
    return true;
}

// What a cubin was compiled from. Damage is not reported here, since patching reads the entry next
// and reports it.
static CubinOrigin origin_of(const FatbinEntry *entry) {
    SCOPED_ARENA(arena);
    Bytes code;
    if (entry->header.kind != FATBIN_CUBIN ||
        !fatbin_entry_decode(&arena, entry, &code, &(Diag){.arena = &arena}))
        return (CubinOrigin){0};
    return cubin_origin(code);
}

static const Source *find_source(const Work *work, const FatbinEntry *entry) {
    unsigned sm = work->weld->assembler.ptxas ? origin_of(entry).source_sm : 0;
    Arch target = fatbin_entry_arch(entry);
    vec_each (source, &work->sources) {
        Arch arch = fatbin_entry_arch((*source)->entry);
        if ((*source)->entry == entry || (arch.sm == sm && arch.suffix == target.suffix))
            return *source;
    }
    return NULL;
}

// Whether every entry has edited PTX to be rebuilt from, all with the same slots. Fills source_of.
static bool slots_will_do(Work *work) {
    const Source *first = work->sources.items[0];
    const char *slots = strings_join(work->arena, &first->slots, " ");
    bool is_changed = first->plan.decision.shared.count != 0;
    for (size_t i = 0; i < work->fatbin->entries.count && is_changed; i++) {
        const FatbinEntry *entry = &work->fatbin->entries.items[i];
        const Source *source = work->source_of[i] = find_source(work, entry);
        if (!source || !text_equal(strings_join(work->arena, &source->slots, " "), slots) ||
            (entry->header.kind == FATBIN_CUBIN && source->plan.has_fixed_type))
            return false;
    }
    return is_changed;
}

static bool rebuild_entry(const Work *work, FatbinEntry *entry, const Source *source, Diag *diag) {
    const Assembler *assembler = &work->weld->assembler;
    Bytes code = source->edited;
    Strings options = words_split(work->arena, fatbin_entry_options(work->arena, source->entry));
    Bytes original;
    if (entry != source->entry && !(fatbin_entry_decode(work->arena, entry, &original, diag) &&
                                    rebuild_cubin(assembler, original, source->edited,
                                                  fatbin_entry_arch(entry), &options, &code, diag)))
        return false;
    return fatbin_entry_set_code(assembler->arena, entry, code, fatbin_entry_codec(entry), diag);
}

// Rebuilds every entry, or none. The installed ptxas may refuse the PTX or give a worse cubin, and
// the fatbin is then patched instead.
static bool rebuild_all(const Work *work, Diag *diag) {
    size_t count = work->fatbin->entries.count;
    FatbinEntry *originals = arena_array(work->arena, FatbinEntry, count);
    for (size_t i = 0; i < count; i++)
        originals[i] = work->fatbin->entries.items[i];
    for (size_t i = 0; i < count; i++) {
        if (rebuild_entry(work, &work->fatbin->entries.items[i], work->source_of[i], diag))
            continue;
        warn(diag, "%s: cannot rebuild its cubins with slots: %s", work->place, diag->error);
        for (size_t done = 0; done < i; done++)
            work->fatbin->entries.items[done] = originals[done];
        return false;
    }
    return true;
}

bool weld_fatbin_slots(Weld *weld, WeldedFatbin *welded) {
    Diag *diag = weld->diag;
    Fatbin *fatbin = welded->fatbin;
    SCOPED_ARENA(arena);
    Work work = {.arena = &arena,
                 .weld = weld,
                 .place = welded->place,
                 .fatbin = fatbin,
                 .source_of = arena_array(&arena, const Source *, fatbin->entries.count)};
    if (!read_sources(&work, diag))
        return fail_in(diag, welded->place);
    if (!work.sources.count || !slots_will_do(&work) || !rebuild_all(&work, diag))
        return true;
    welded->is_rewritten = true;
    vec_each (entry, &work.sources) {
        const Source *source = *entry;
        privacy_warn(&source->plan.graph, &source->plan.decision, welded->place, diag);
        plan_readable_types(&weld->plan, &source->plan.graph);
        vec_each (slot, &source->slots)
            plan_slot(&weld->plan, &welded->module, *slot, &weld->host);
    }
    return true;
}
