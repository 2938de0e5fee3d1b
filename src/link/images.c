// Finds the finished device images in a link's objects, and plans their binding.
#include "elf/machine.h"
#include "format/cubin.h"
#include "format/fatbin.h"
#include "link/steps.h"
#include "share/ptx_graph.h"

// A section of device code in one object.
typedef struct {
    Link *link;
    Unit *unit;
    const ElfSection *section;
    const char *symbol; // at its start, once something needs one
} Holder;

static const char *holder_symbol(Holder *holder) {
    Link *link = holder->link;
    if (!holder->symbol) {
        holder->symbol = arena_printf(link->arena, "fatweld_rt_image_%zu", link->plan.images.count);
        object_add_symbol(
            unit_edit(link->arena, holder->unit),
            (ObjectSymbol){.name = holder->symbol,
                           .section = elf_section_index(&holder->unit->elf, holder->section),
                           .is_hidden = true});
    }
    return holder->symbol;
}

static void add_image(Holder *holder, PlanImage planned, uint64_t offset) {
    planned.symbol = holder_symbol(holder);
    planned.offset = offset;
    vec_push(holder->link->arena, &holder->link->plan.images, planned);
}

static ShareRules rules_of(const Link *link) {
    return (ShareRules){.mode = link->line.options.share, .host = &link->host};
}

static bool is_cpu_image(Bytes code) {
    Reader header = {.bytes = code};
    return elf_is_64bit_little_endian(code) &&
           read_u16(&header, offsetof(Elf64_Ehdr, e_type)) == ET_DYN &&
           read_u16(&header, offsetof(Elf64_Ehdr, e_machine)) == HOST_MACHINE;
}

static bool plan_binding(Link *link, Bytes code, const char *place, PlanImage *planned) {
    SCOPED_ARENA(arena);
    Image image;
    if (!(is_cpu_image(code) ? image_read_cpu : image_read_cubin)(&arena, code, &image, link->diag))
        return fail_in(link->diag, place);
    ShareRules rules = rules_of(link);
    Decision decision = privacy_decide(&image.graph, &rules);
    privacy_warn(&image.graph, &decision, place, link->diag);
    vec_each (node, &image.graph.nodes)
        if (image.runs_on_gpu && (*node)->host && !(*node)->privacy.cause && decision.shared.count)
            plan_readable(&link->plan, (*node)->host);
    planned->size = code.size;
    return plan_edits(&link->plan, &image, planned, link->diag) || fail_in(link->diag, place);
}

static bool plan_offload_section(Holder *holder) {
    Link *link = holder->link;
    OffloadImages images;
    if (!offload_read_all(link->arena, holder->section->bytes, &images, link->diag))
        return fail_in(link->diag, holder->unit->name);
    link->has_openmp_image = true;
    vec_each (image, &images) {
        PlanImage planned = {.name =
                                 arena_printf(link->arena, "%s image", offload_target_name(image))};
        // The object is the compiler's temporary, whose name would mean nothing to the user.
        const char *place = arena_printf(link->arena, "%s: %s", link->line.output, planned.name);
        // Even a kernel that names no type can read the type of a host object.
        if (cubin_has_magic(image->image))
            link->plan.flags |= TABLE_GPU_READS_TYPES;
        if (!may_name_descriptor(image->image))
            continue;
        if (!cubin_has_magic(image->image) && !is_cpu_image(image->image))
            warn(link->diag,
                 "%s: its types stay private to the device: only cubins and x86-64 "
                 "images can be bound",
                 place);
        else if (!plan_binding(link, image->image, place, &planned))
            return false;
        if (planned.edits.count)
            add_image(holder, planned, (uint64_t)(image->image.data - holder->section->bytes.data));
    }
    return true;
}

static bool warn_about_ptx(Link *link, Bytes code, const char *place) {
    SCOPED_ARENA(arena);
    Ptx ptx;
    if (!ptx_read(&arena, code, &ptx, link->diag))
        return fail_in(link->diag, place);
    Graph graph = ptx_graph_build(&arena, &ptx);
    Decision decision =
        privacy_decide(&graph, &(ShareRules){.mode = SHARE_ALL, .host = &link->host});
    Strings types = {0};
    vec_each (node, &decision.shared)
        vec_push(&arena, &types, fortran_type_name(&arena, (*node)->name));
    strings_sort(&types);
    if (types.count)
        warn(link->diag,
             "%s: still names the device's copy of %s, so a GPU that compiles this PTX will not "
             "share types; build a cubin for each GPU you use",
             place, strings_join(&arena, &types, ", "));
    return true;
}

// A bound cubin is stored uncompressed, so that the runtime can write to it.
static bool plan_entry(Holder *holder, FatbinEntry *entry, PlanImage *planned) {
    Link *link = holder->link;
    bool is_ptx = entry->header.kind == FATBIN_PTX;
    // A relocatable cubin is never loaded. The device link's output is, and we meet that too.
    if (!is_ptx && (entry->header.kind != FATBIN_CUBIN ||
                    text_equal(holder->section->name, FATBIN_RELOCATABLE_SECTION)))
        return true;
    SCOPED_ARENA(arena);
    planned->name = fatbin_entry_name(link->arena, entry);
    const char *place = arena_printf(&arena, "%s: %s", holder->unit->name, planned->name);
    Bytes code;
    if (!fatbin_entry_decode(&arena, entry, &code, link->diag))
        return fail_in(link->diag, place);
    if (!may_name_descriptor(code))
        return true;
    if (is_ptx)
        return warn_about_ptx(link, code, place);
    return plan_binding(link, code, place, planned) &&
           (!planned->edits.count ||
            fatbin_entry_set_code(link->arena, entry, code, CODEC_NONE, link->diag));
}

// The offset is where the container lies now that earlier ones have grown. Returns its new size.
static bool plan_container(Holder *holder, Fatbin *fatbin, uint64_t offset, uint64_t *size) {
    Link *link = holder->link;
    bool is_bound = false;
    vec_each (entry, &fatbin->entries) {
        PlanImage planned = {0};
        if (!plan_entry(holder, entry, &planned))
            return false;
        if (planned.edits.count)
            add_image(holder, planned, offset + fatbin_payload_offset(fatbin, entry));
        is_bound |= planned.edits.count != 0;
    }
    *size = fatbin->bytes.size;
    if (!is_bound)
        return true;
    link->plan.uses_cudart = true;
    Bytes rebuilt = fatbin_write(link->arena, fatbin);
    object_splice(unit_edit(link->arena, holder->unit),
                  elf_section_index(&holder->unit->elf, holder->section), offset, *size, rebuilt);
    *size = rebuilt.size;
    return true;
}

static bool plan_fatbin_section(Holder *holder) {
    Fatbins fatbins;
    if (!fatbin_read_all(holder->link->arena, holder->section->bytes, &fatbins, holder->link->diag))
        return fail_in(holder->link->diag, holder->unit->name);
    uint64_t growth = 0;
    vec_each (fatbin, &fatbins) {
        uint64_t offset = (uint64_t)(fatbin->bytes.data - holder->section->bytes.data), size;
        if (!plan_container(holder, fatbin, offset + growth, &size))
            return false;
        growth += size - fatbin->bytes.size;
    }
    return true;
}

bool images_plan(Link *link) {
    vec_each (unit, &link->taken)
        vec_each (section, &(*unit)->elf.sections) {
            Holder holder = {.link = link, .unit = *unit, .section = section};
            if (!(section->header.sh_flags & SHF_ALLOC))
                continue;
            if (text_equal(section->name, OFFLOAD_SECTION) && !plan_offload_section(&holder))
                return false;
            if ((text_equal(section->name, FATBIN_SECTION) ||
                 text_equal(section->name, FATBIN_RELOCATABLE_SECTION)) &&
                !plan_fatbin_section(&holder))
                return false;
        }
    return true;
}
