// The device link for CUDA objects that hold bitcode (clang -fgpu-rdc -foffload-lto), in a link
// that clang's own device linker has not seen.
#include "device/assemble.h"
#include "device/loading.h"
#include "device/units.h"
#include "link/steps.h"

// Whether a device linker ran before us and left an object that registers its result.
static bool is_linked_already(const Link *link, const char *registration) {
    vec_each (unit, &link->taken)
        if (unit_has_finished_code(*unit) && unit_imports(*unit, registration) &&
            unit_imports(*unit, "__start_" OFFLOAD_ENTRIES_SECTION))
            return true;
    return false;
}

bool cuda_find_units(Link *link) {
    bool has_linked_cuda = is_linked_already(link, "__cudaRegisterFatBinary");
    bool has_linked_openmp = is_linked_already(link, "__tgt_register_lib");
    const Unit *without_bitcode = NULL, *dropped = NULL;
    vec_each (unit, &link->taken) {
        const ElfSection *section = unit_unlinked_code(*unit);
        OffloadImages images = {0};
        if (section && !offload_read_all(link->arena, section->bytes, &images, link->diag))
            return fail_in(link->diag, (*unit)->name);
        CudaUnit cuda = {.unit = *unit};
        vec_each (image, &images)
            if (image->offload_kind == OFFLOAD_CUDA && !has_linked_cuda)
                vec_push(link->arena, &cuda.images, *image);
            else if (image->offload_kind == OFFLOAD_OPENMP && !has_linked_openmp)
                dropped = *unit;
        if (device_choose_bitcode(&cuda.images, (Arch){0}))
            vec_push(link->arena, &link->cuda_units, cuda);
        else if (cuda.images.count)
            without_bitcode = *unit;
    }
    const DeviceOptions *options = &link->line.options;
    if (link->line.had_own_options && !link->cuda_units.count &&
        (options->managed.count || options->grid_constants.count))
        warn(link->diag,
             "%s: managed and grid-constant have no effect, as no object holds CUDA bitcode; "
             "compile with clang -fgpu-rdc -foffload-lto",
             link->line.output);
    if (dropped)
        warn(link->diag,
             "%s: its OpenMP device code is left out, so target regions will run on the host; link "
             "with the offload flags that it was compiled with",
             dropped->name);
    if (!without_bitcode)
        return true;
    const char *problem = arena_printf(link->arena,
                                       "%s: its kernels cannot be linked, as it holds cubins "
                                       "rather than bitcode; compile it with -foffload-lto",
                                       without_bitcode->name);
    if (link->cuda_units.count)
        return fail(link->diag, "%s", problem);
    warn(link->diag, "%s", problem);
    return true;
}

static Archs archs_of_all_units(Link *link) {
    Archs archs = {0};
    Arch arch;
    vec_each (cuda, &link->cuda_units)
        vec_each (image, &cuda->images)
            if (arch_parse(offload_property(image, "arch"), &arch))
                archs_add(link->arena, &archs, arch);
    return archs;
}

// `ld -r` may have put several units into one object, each with an image for each GPU.
static bool add_units_for_arch(Link *link, const CudaUnit *cuda, DeviceJob *job) {
    const OffloadImage *chosen = device_choose_bitcode(&cuda->images, job->arch);
    if (!chosen) {
        warn(link->diag,
             "%s: it has no code for %s, so the program will have none; compile every unit for "
             "that GPU",
             cuda->unit->name, arch_name(link->arena, job->arch));
        return false;
    }
    vec_each (image, &cuda->images)
        if (text_equal(offload_property(image, "arch"), offload_property(chosen, "arch")))
            vec_push(link->arena, &job->units, (DeviceUnit){cuda->unit->name, image->image});
    return true;
}

static bool gather_units(Link *link, DeviceJob *job) {
    vec_each (cuda, &link->cuda_units)
        if (!add_units_for_arch(link, cuda, job))
            return false;
    return true;
}

static void add_managed(Link *link, PlanModule *module, TableVariable added) {
    vec_each (variable, &module->managed)
        if (text_equal(variable->name, added.name))
            return;
    vec_push(link->arena, &module->managed, added);
}

static void plan_module(Link *link, const DeviceResult *result, PlanModule *module) {
    vec_each (name, &result->host_types_read)
        plan_readable(&link->weld.plan, host_types_find(&link->weld.host, *name));
    vec_each (name, &result->slots)
        plan_slot(&link->weld.plan, module, *name, &link->weld.host);
    vec_each (variable, &result->managed)
        add_managed(link, module, *variable);
}

bool cuda_link(Link *link) {
    Archs archs = archs_of_all_units(link);
    Fatbin fatbin = {0};
    PlanModule module = {0};
    vec_each (arch, &archs) {
        DeviceJob job = {.options = &link->line.options,
                         .scope = STAGE_PROGRAM,
                         .arch = *arch,
                         .output_name = link->line.output,
                         .host = &link->weld.host};
        DeviceResult result;
        if (!gather_units(link, &job))
            continue;
        if (!device_stage_run(link->arena, link->scratch, &job, &result, link->diag))
            return false;
        if (!assemble_into_fatbin(&link->weld.assembler, result.code, *arch, &fatbin, link->diag))
            return fail_in(link->diag, link->line.output);
        plan_module(link, &result, &module);
    }
    if (!fatbin.entries.count)
        return fail(
            link->diag,
            "%s: its CUDA objects have no GPU in common; compile them for the same --offload-arch",
            link->line.output);
    module.wrapper_symbol =
        head_add_fatbin(link, fatbin_write(link->arena, &fatbin)).wrapper_symbol;
    vec_push(link->arena, &link->weld.plan.modules, module);
    link->weld.plan.uses_cudart = true;
    return stale_copies_report(link, &module);
}
