// Plans the binding of one finished image.
#include "elf/machine.h"
#include "format/cubin.h"
#include "link/steps.h"

static bool is_cpu_image(Bytes code) {
    Reader header = {.bytes = code};
    return elf_is_64bit_little_endian(code) &&
           read_u16(&header, offsetof(Elf64_Ehdr, e_type)) == ET_DYN &&
           read_u16(&header, offsetof(Elf64_Ehdr, e_machine)) == HOST_MACHINE;
}

bool binding_is_possible(Bytes code) {
    return cubin_has_magic(code) || is_cpu_image(code);
}

bool binding_plan(Link *link, Arena *arena, Bytes code, const char *place, Image *image,
                  PlanImage *planned) {
    if (!(is_cpu_image(code) ? image_read_cpu : image_read_cubin)(arena, code, image, link->diag))
        return fail_in(link->diag, place);
    host_bindings_add_to_graph(&link->host_bindings, &image->graph);
    Decision decision = privacy_decide(
        &image->graph, &(ShareRules){.mode = link->line.options.share, .host = &link->host});
    privacy_warn(&image->graph, &decision, place, link->diag);
    if (image->runs_on_gpu && decision.shared.count)
        plan_readable_types(&link->plan, &image->graph);
    planned->size = code.size;
    return plan_edits(&link->plan, image, planned, link->diag) || fail_in(link->diag, place);
}

const char *binding_name_place(Link *link, Unit *unit, const ElfSection *section, uint64_t offset) {
    const char *symbol = arena_printf(link->arena, "fatweld_rt_code_%u", link->symbols_made++);
    object_add_symbol(unit_edit(link->arena, unit),
                      (ObjectSymbol){.name = symbol,
                                     .section = elf_section_index(&unit->elf, section),
                                     .value = offset,
                                     .is_hidden = true});
    return symbol;
}
