#include "link/link.h"

#include "base/file.h"
#include "base/process.h"
#include "link/steps.h"

#include <unistd.h>

// The functions that users' programs may call (include/fatweld).
static bool calls_runtime(const Unit *unit) {
    Bytes names = unit_symbol_names(unit);
    return bytes_contain(names, "fatweld_activate") ||
           bytes_contain(names, "fatweld_managed_address");
}

static bool any_unit(const Units *units, bool (*test)(const Unit *unit)) {
    vec_each (unit, units)
        if (test(*unit))
            return true;
    return false;
}

static bool is_of_interest(const Unit *unit) {
    return unit_has_finished_code(unit) || unit_unlinked_code(unit) || calls_runtime(unit);
}

static bool ensure_scratch(Link *link) {
    if (!link->scratch)
        link->scratch = scratch_create(link->arena, link->diag);
    return link->scratch != NULL;
}

static bool pass_through(Link *link, const Strings *args, int *status) {
    inputs_drop_edits(&link->inputs);
    if (link->line.had_own_options || link->scratch)
        return ensure_scratch(link) && linker_run(link, &(LinkerRun){0}, status);
    Strings command = {0};
    vec_push(link->arena, &command, link->linker);
    strings_add_array(link->arena, &command, args->items, args->count);
    return process_exec(&command, link->diag);
}

// Linkers may discard a section that only its bounds refer to.
static void retain_offload_entries(Link *link) {
    vec_each (unit, &link->taken)
        vec_each (section, &(*unit)->elf.sections)
            if (text_equal(section->name, OFFLOAD_ENTRIES_SECTION))
                object_retain_section(unit_edit(link->arena, *unit),
                                      elf_section_index(&(*unit)->elf, section));
}

static bool add_object(Link *link, Object *object, const char *name, Strings *args) {
    const char *path = scratch_path(link->scratch, name);
    vec_push(link->arena, args, path);
    return file_write(path, object_write(object), link->diag);
}

static bool add_runtime(Link *link, Strings *args) {
    vec_each (name, &link->weld.plan.intercepted)
        vec_push(link->arena, args, arena_printf(link->arena, "--wrap=%s", *name));
    vec_each (name, &link->runtime_files) {
        const char *path =
            machine_runtime_file(link->arena, link->inputs.machine, *name, link->diag);
        if (!path)
            return false;
        vec_push(link->arena, args, path);
    }
    return true;
}

static bool shares_types(const Link *link) {
    return link->line.options.share != SHARE_NONE && link->weld.host.objects.count;
}

static void share_nothing(Link *link, const char *obstacle) {
    warn(link->diag, "%s: no types are shared with the device: %s", link->line.output, obstacle);
    device_option_set(link->arena, &link->line.options, "share-types=none", link->diag);
}

static bool weld(Link *link, int *status) {
    inputs_drop_edits(&link->inputs);
    link->weld.assembler = assembler_find(link->arena, link->scratch);
    link->weld.plan = (Plan){.arena = link->arena};
    link->head = object_new(link->arena, link->inputs.machine);
    link->tail = object_new(link->arena, link->inputs.machine);
    link->weld.mode = link->line.options.share;
    link->runtime_files = (Strings){0};
    vec_push(link->arena, &link->runtime_files, "runtime.o");
    if (shares_types(link)) {
        type_section_arrange(link);
        if (link->line.options.share == SHARE_ALL &&
            !any_unit(&link->taken, unit_has_finished_code))
            link->weld.plan.flags |= TABLE_GPU_READS_TYPES; // for the kernels of other files
        if (!offload_images_plan(link) || !fatbins_plan(link))
            return false;
    }
    if (link->cuda_units.count && !cuda_link(link))
        return false;
    retain_offload_entries(link);
    activation_plan(link);
    head_add_table(link);
    LinkerRun run = {0};
    return add_runtime(link, &run.before) &&
           add_object(link, link->head, "fatweld-head.o", &run.before) &&
           add_object(link, link->tail, "fatweld-tail.o", &run.after) &&
           linker_run(link, &run, status) && (*status != 0 || head_finish(link));
}

// If type info got past us, the GPU might be unable to read it. So link again, sharing nothing.
static bool weld_and_check(Link *link, int *status) {
    if (!weld(link, status))
        return false;
    if (*status != 0 || !shares_types(link))
        return true;
    const char *obstacle;
    bool is_sound = type_section_check(link, &obstacle);
    if (is_sound && !obstacle)
        return true;
    unlink(link->line.output);
    if (!is_sound)
        return false;
    share_nothing(link, obstacle);
    return weld(link, status);
}

static bool find_taken_units(Link *link, int *status) {
    link->taken = link->inputs.units;
    type_section_find_host_types(link);
    bool may_have_work = shares_types(link) || link->inputs.lto_has_type_info;
    vec_each (unit, &link->inputs.units)
        may_have_work |= unit_unlinked_code(*unit) != NULL;
    if (!may_have_work || !members_need_probe(link))
        return true;

    if (!ensure_scratch(link) || !members_probe(link, status))
        return false;
    link->taken = (Units){0};
    vec_each (unit, &link->inputs.units)
        if (!(*unit)->is_left_out)
            vec_push(link->arena, &link->taken, *unit);
    type_section_find_host_types(link);
    return true;
}

static void choose_whether_to_share(Link *link) {
    ShareMode *mode = &link->line.options.share;
    if (*mode == SHARE_AUTO && !link->cuda_units.count &&
        !any_unit(&link->taken, unit_has_finished_code))
        *mode = SHARE_NONE;
    const char *obstacle = *mode != SHARE_NONE ? type_section_obstacle(link) : NULL;
    if (obstacle)
        share_nothing(link, obstacle);
}

static bool run(Link *link, const Strings *args, int *status) {
    if (link->line.is_relocatable) // the final link does the work
        return pass_through(link, args, status);
    link->weld = (Weld){link->arena, link->diag, .output = link->line.output};
    if (!inputs_open(link->arena, &link->line, &link->inputs, link->diag))
        return false;
    if (link->line.options.share != SHARE_ALL && !any_unit(&link->inputs.units, is_of_interest))
        return pass_through(link, args, status);

    if (!inputs_read_symbols(link->arena, &link->inputs, link->diag) ||
        !find_taken_units(link, status))
        return false;
    if (*status != 0)
        return true;
    if (!cuda_find_units(link))
        return false;
    choose_whether_to_share(link);
    if (!shares_types(link) && !link->cuda_units.count && !any_unit(&link->taken, calls_runtime))
        return pass_through(link, args, status);

    return ensure_scratch(link) && weld_and_check(link, status);
}

bool link_run(const char *flavour, const Strings *args, int *status, Diag *diag) {
    SCOPED_ARENA(arena);
    Link link = {.arena = &arena, .diag = diag};
    *status = 0;
    if (link_line_read(&arena, args, &link.line, diag) && linker_find(&link, flavour) &&
        run(&link, args, status))
        return true;
    *status = link.line.is_wrong_usage ? 2 : 1;
    return false;
}
