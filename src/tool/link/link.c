// Runs a link: finds out what its inputs hold, and then either passes it to the real linker or
// makes an attempt at it with fatweld's additions. Only this file knows all the steps, and it hands
// each what that needs. An attempt changes none of what was found, so there can be a second.
#include "link/link.h"

#include "abi/device_link.h"
#include "base/file.h"
#include "base/process.h"
#include "link/activation.h"
#include "link/cuda_link.h"
#include "link/finished_code.h"
#include "link/host_bitcode.h"
#include "link/layout.h"
#include "link/libraries.h"
#include "link/maps.h"
#include "link/openmp_link.h"
#include "link/stale_copies.h"
#include "link/trial.h"
#include "link/type_section.h"
#include "link/unshareable.h"

#include <unistd.h>

typedef struct {
    Arena *arena;
    Arena *inputs_arena;
    Diag *diag;
    LinkLine line;
    Inputs inputs;
    Linker linker;

    bool gathers_lto_type_info;
    LinkedTypes lto_types; // from the trial link
    Units taken;           // the units that are not known to be left out
    OpenmpLink openmp;
    CudaInputs cuda;
    Weld weld; // what is known of the host; each attempt plans in a copy
    bool mends_maps;
} Link;

static bool calls_runtime(const Unit *unit) {
    return unit->calls_runtime;
}

static bool any_unit(const Units *units, bool (*test)(const Unit *unit)) {
    vec_each (unit, units)
        if (test(*unit))
            return true;
    return false;
}

static bool is_of_interest(const Unit *unit) {
    return unit->may_have_device_code || unit->calls_runtime || unit->is_welded_openmp_library;
}

static bool matters(const Unit *unit) {
    return is_of_interest(unit) || unit->has_kept_code ||
           may_name_type_info(unit->names.of_symbols) || activation_may_care_about(unit) ||
           bytes_contain(unit->names.of_sections, OFFLOAD_ENTRIES_SECTION);
}

// Where there may be managed variables, any unit may use a stale copy of one.
static bool is_any_unit(const Unit *unit) {
    return unit != NULL;
}

static bool may_have_cuda_bitcode(const Unit *unit) {
    return unit->may_have_device_code && bytes_contain(unit->names.of_sections, OFFLOAD_SECTION) &&
           bytes_contain(unit->bytes, "BC\xC0\xDE");
}

static bool pass_through(Link *link, const Strings *args, int *status) {
    if (link->inputs.damage) // the real linker decides, but may not say why it refuses
        return linker_run(&link->linker, &(LinkerRun){0}, status) &&
               (*status == 0 || fail(link->diag, "%s", link->inputs.damage));
    if (link->line.had_own_options || link->line.wrapper.stands_in || link->linker.scratch ||
        link->linker.layout_args.count)
        return linker_run(&link->linker, &(LinkerRun){0}, status);
    Strings command = {0};
    vec_push(link->arena, &command, link->linker.path);
    strings_add_array(link->arena, &command, args->items, args->count);
    return process_exec(&command, link->diag);
}

// Linkers may discard a section that only its bounds refer to.
static void retain_offload_entries(Link *link, LinkerRun *run) {
    // Those in host bitcode cannot be flagged, and only lld would drop them.
    if (link->cuda.units.count && link->inputs.bitcode_units.count &&
        linker_kind(&link->linker) == LINKER_LLD)
        strings_add(link->arena, &run->after, "-z", "nostart-stop-gc");
    vec_each (unit, &link->taken)
        vec_each (section, &(*unit)->elf.sections)
            if (section->name[0] != '.' && // a partial link adds a hash to the name
                text_starts_with(section->name, OFFLOAD_ENTRIES_SECTION))
                object_retain_section(unit_edit(link->arena, *unit),
                                      elf_section_index(&(*unit)->elf, section));
}

static bool add_runtime(const Link *link, const Plan *plan, const Additions *additions,
                        Strings *args) {
    vec_each (name, &plan->intercepted)
        vec_push(link->arena, args, arena_printf(link->arena, "--wrap=%s", *name));
    vec_each (name, &additions->runtime_files) {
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

static bool has_openmp_image(const Unit *unit) {
    vec_each (section, &unit->elf.sections)
        if (unit_holds_openmp_images(unit, section))
            return true;
    return false;
}

static bool has_launchers_image(const Unit *unit) {
    vec_each (section, &unit->elf.sections)
        if (unit_holds_openmp_images(unit, section) &&
            (may_name_pin(section->bytes) || bytes_contain(section->bytes, PROCEDURE_TABLE_SYMBOL)))
            return true;
    return false;
}

// Calls need translating even where the optimiser has left the host no type info.
static bool has_only_calls(const Link *link) {
    return link->line.options.share != SHARE_NONE && !shares_types(link) &&
           any_unit(&link->taken, has_launchers_image);
}

static void share_nothing(Link *link, const char *obstacle) {
    warn(link->diag, "%s: no types are shared with the device: %s", link->line.output, obstacle);
    device_option_set(link->arena, &link->line.options, "share-types=none", link->diag);
}

static bool reads_host_types(const Unit *library) {
    const ElfSection *images = elf_section_named(&library->elf, OFFLOAD_SECTION);
    return library->is_welded_openmp_library && images &&
           !bytes_contain(images->bytes, WHOLE_PROGRAM_SYMBOL);
}

static bool plan_device_code(Link *link, Weld *weld, Additions *additions) {
    const Units *taken = &link->taken;
    if (shares_types(link) && !any_unit(taken, unit_has_finished_code) &&
        (weld->mode == SHARE_ALL ||
         (link->openmp.images.count && any_unit(&link->inputs.libraries, reads_host_types))))
        weld->plan.flags |= TABLE_GPU_READS_TYPES; // for the kernels of other files
    if ((shares_types(link) || has_only_calls(link)) &&
        !offload_images_plan(weld, additions, taken))
        return false;
    if (!openmp_link_add(&link->openmp, taken, weld, additions))
        return false;
    if (shares_types(link) && !fatbins_plan(weld, additions, taken, &link->line.wrapped))
        return false;
    return !link->cuda.units.count ||
           (cuda_link(weld, additions, &link->line.options, &link->cuda) &&
            stale_copies_report(&weld->plan, &link->inputs, link->diag));
}

static void plan_start(const Link *link, Weld *weld, Additions *additions) {
    bool has_image = link->openmp.images.count || ((shares_types(link) || has_only_calls(link)) &&
                                                   any_unit(&link->taken, has_openmp_image));
    if (plan_needs_activation(&weld->plan)) {
        if (link->line.is_shared)
            plan_interposable_types(&weld->plan, &weld->host);
        // Neither libomptarget's launches nor those inside host bitcode can be intercepted.
        if (!has_image && !link->inputs.lto_object)
            activation_put_off(&weld->plan, additions, &link->taken, &link->line.wrapped);
    }
    additions_add_table(additions, &weld->plan, has_image);
}

static bool attempt(Link *link, int *status) {
    Weld weld = link->weld;
    weld.mode = link->line.options.share;
    weld.assembler = assembler_find(link->arena, link->linker.scratch);
    Additions additions = additions_new(link->arena, link->inputs.machine);
    LinkerRun run = {.table_object = additions.table_object,
                     .closing_object = additions.closing_object};
    if (shares_types(link))
        type_section_arrange(&link->linker, &link->taken, &run);
    if (!plan_device_code(link, &weld, &additions))
        return false;
    if (link->mends_maps || link->openmp.images.count) { // launches pass through there too
        weld_maps(&weld);
        weld.plan.flags &= link->mends_maps ? UINT32_MAX : ~(uint32_t)TABLE_MENDS_MAPS;
        vec_push(link->arena, &additions.runtime_files, "maps.o");
    }
    retain_offload_entries(link, &run);
    plan_start(link, &weld, &additions);
    return add_runtime(link, &weld.plan, &additions, &run.before) &&
           linker_run(&link->linker, &run, status) &&
           (*status != 0 || additions_complete_note(link->line.output, link->diag));
}

// Type info that ends up outside __nv_type_info may be unreadable for the GPU. If the output has
// any, it is linked again with nothing shared.
static bool attempt_and_check(Link *link, int *status) {
    if (!attempt(link, status))
        return false;
    if (*status != 0 || !shares_types(link))
        return true;
    const char *obstacle;
    bool is_sound = type_section_check(link->arena, link->line.output, &obstacle, link->diag);
    if (is_sound && !obstacle)
        return true;
    unlink(link->line.output);
    if (!is_sound)
        return false;
    share_nothing(link, obstacle);
    return attempt(link, status);
}

static void take_units(Link *link) {
    link->taken = (Units){0};
    vec_each (unit, &link->inputs.units)
        if (!(*unit)->is_left_out)
            vec_push(link->arena, &link->taken, *unit);
    link->weld.host = type_section_find_host_types(link->arena, &link->taken, &link->lto_types.host,
                                                   &link->inputs.libraries);
}

static bool find_taken_units(Link *link, int *status) {
    take_units(link);
    bool may_have_work = shares_types(link) || link->inputs.bitcode_units.count;
    vec_each (unit, &link->inputs.units)
        may_have_work |= unit_unlinked_code(*unit) != NULL;
    if (!link->gathers_lto_type_info && !(may_have_work && trial_is_needed(&link->inputs)))
        return true;
    if (!trial_run(&link->linker, link->gathers_lto_type_info ? &link->lto_types : NULL, status))
        return false;
    take_units(link);
    return true;
}

static bool read_host_bindings(Link *link) {
    if (link->gathers_lto_type_info) { // the trial link has them all
        link->weld.host_bindings = link->lto_types.bindings;
        return true;
    }
    vec_each (unit, &link->taken)
        if (!host_bindings_read(link->arena, &(*unit)->elf, &(*unit)->symbols,
                                &link->weld.host_bindings, link->diag))
            return fail_in(link->diag, (*unit)->name);
    return true;
}

// Only OpenMP images, this file's or a library's, call through the host's tables.
static bool read_calls(Link *link) {
    Weld *weld = &link->weld;
    if (!libraries_read_calls(link->arena, &link->inputs.libraries, &weld->libraries, link->diag))
        return false;
    OffloadImages own = {0};
    vec_each (image, &link->openmp.images)
        vec_push(link->arena, &own, image->offload);
    if (!weld->libraries.count && !any_unit(&link->taken, has_openmp_image) && !own.count)
        return true;
    return read_host_bindings(link) &&
           libraries_check_calls(weld, &link->inputs.libraries, &link->taken, &own);
}

static void choose_whether_to_share(Link *link) {
    ShareMode *mode = &link->line.options.share;
    if (shares_types(link))
        unshareable_warn(&link->taken, link->diag);
    if (*mode == SHARE_AUTO && !link->cuda.units.count &&
        !any_unit(&link->taken, unit_has_finished_code) && openmp_link_is_whole(&link->openmp) &&
        !(link->openmp.images.count && any_unit(&link->inputs.libraries, reads_host_types)))
        *mode = SHARE_NONE;
    const char *obstacle =
        *mode != SHARE_NONE ? type_section_obstacle(&link->linker, &link->taken) : NULL;
    if (obstacle)
        share_nothing(link, obstacle);
}

static bool names_descriptor(const Unit *unit) {
    return may_name_descriptor(unit->names.of_symbols);
}

static void warn_about_lto_device_code(const Link *link) {
    const Inputs *inputs = &link->inputs;
    if (inputs->lto_with_device_code && link->line.options.share != SHARE_NONE &&
        (inputs->lto_with_type_info || any_unit(&inputs->opened, names_descriptor)))
        warn(link->diag,
             "%s: its device code is inside bitcode for link-time optimisation, so any types in it "
             "stay private to the device; compile it without -flto",
             inputs->lto_with_device_code);
}

static bool run(Link *link, const Strings *args, int *status) {
    if (link->line.is_relocatable) // the final link does the work
        return pass_through(link, args, status);
    link->weld = (Weld){link->arena, link->diag, link->line.output, link->line.options.share,
                        .plan = {.arena = link->arena}};
    Inputs *inputs = &link->inputs;
    if (!inputs_open(link->inputs_arena, &link->line, linker_built_in_folders, &link->linker,
                     inputs, link->diag))
        return false;
    warn_about_lto_device_code(link);
    if (link->line.options.share != SHARE_NONE)
        unshareable_warn_about_gcc(link->arena, &inputs->opened, link->diag);
    if (!inputs->machine ||
        (link->line.options.share != SHARE_ALL && !any_unit(&inputs->opened, is_of_interest) &&
         !inputs->bitcode_units.count))
        return pass_through(link, args, status);
    if (inputs->damage)
        return fail(link->diag, "%s", inputs->damage);

    bool may_have_managed =
        inputs->bitcode_units.count || any_unit(&inputs->opened, may_have_cuda_bitcode);
    if (!inputs_read(link->inputs_arena, inputs, may_have_managed ? is_any_unit : matters,
                     link->diag))
        return false;
    if (!cuda_is_after_device_link(inputs) && !host_bitcode_read(&link->linker))
        return false;
    layout_place_large_device_code(&link->linker);
    link->gathers_lto_type_info = inputs->lto_with_type_info &&
                                  link->line.options.share != SHARE_NONE &&
                                  layout_can_gather_type_info(&link->linker);
    if (!find_taken_units(link, status))
        return false;
    if (*status != 0)
        return true;
    if (!maps_may_be_mixed(&link->taken, link->diag) ||
        !openmp_link_run(&link->linker, &link->taken, &link->openmp) ||
        !cuda_find_inputs(link->arena, &link->line, inputs, &link->taken, link->openmp.images.count,
                          &link->cuda, link->diag) ||
        (link->line.options.share != SHARE_NONE && !read_calls(link)))
        return false;
    if (link->openmp.images.count && !maps_may_intercept_launches(&link->line, link->diag))
        return false;
    link->mends_maps = maps_are_to_be_mended(&link->line, &link->taken, &link->weld.host,
                                             link->openmp.images.count, link->diag);
    choose_whether_to_share(link);
    if (!shares_types(link) && !has_only_calls(link) && !link->mends_maps &&
        !link->openmp.images.count && !link->openmp.kept.count && !link->cuda.units.count &&
        !any_unit(&link->taken, calls_runtime))
        return pass_through(link, args, status);

    return linker_ensure_scratch(&link->linker) && attempt_and_check(link, status);
}

bool link_run(Arena *until_exit, const char *flavour, const Strings *args, int *status,
              Diag *diag) {
    SCOPED_ARENA(arena);
    Link link = {.arena = &arena, .inputs_arena = until_exit, .diag = diag};
    link.linker = (Linker){&arena, diag, &link.line, .inputs = &link.inputs};
    *status = 0;
    if (link_line_read(&arena, args, &link.line, diag) && linker_find(&link.linker, flavour) &&
        run(&link, args, status))
        return true;
    *status = link.line.is_wrong_usage ? 2 : 1;
    return false;
}
