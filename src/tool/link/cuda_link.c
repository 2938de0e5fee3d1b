// The device link for CUDA objects from clang -fgpu-rdc, in a link that clang's own device linker
// has not seen. It reads the units' symbols, divides the units among modules, and builds an image
// of each module for each GPU.
#include "link/cuda_link.h"

#include "base/file.h"
#include "device/user_names.h"
#include "link/cuda_images.h"
#include "link/cuda_modules.h"
#include "link/cuda_symbols.h"

// One module to build. It gets only the options and host types that concern it, so that a change to
// the others does not alter its key in the cache.
typedef struct {
    const CudaModule *module;
    DeviceOptions options;
    HostTypes host;
    size_t first_image, image_count;
} Build;

typedef VEC(Build) Builds;

static Archs named_archs(Arena *arena, const CudaUnits *units) {
    Archs archs = {0};
    vec_each (unit, units)
        vec_each (code, &unit->codes)
            archs_add(arena, &archs, code->arch);
    return archs;
}

// Gives the build the host's type info for each of these names. Returns whether there was any.
static bool add_host_types(Weld *weld, Build *build, const Strings *names) {
    bool has_any = false;
    vec_each (name, names) {
        const HostObject *type = type_info_kind(*name) ? host_types_find(&weld->host, *name) : NULL;
        if (type)
            host_types_add(weld->arena, &build->host, *type);
        has_any |= type != NULL;
    }
    return has_any;
}

// A cubin cannot be given slots, and a type must have one address throughout a module.
static void choose_host_types(Weld *weld, Build *build) {
    const CudaUnit *fixed = NULL;
    vec_each (unit, &build->module->units)
        vec_each (code, &(*unit)->codes) {
            bool defines = add_host_types(weld, build, &code->symbols.variables);
            bool needs = add_host_types(weld, build, &code->symbols.needs);
            fixed = code->is_cubin && (defines || needs) ? *unit : fixed;
        }
    if (!fixed || build->options.share == SHARE_NONE)
        return;
    warn(weld->diag,
         "%s: it holds cubins rather than bitcode, so the types in it and in the units linked with "
         "it stay private to the device; compile it with -foffload-lto",
         fixed->name);
    device_option_set(weld->arena, &build->options, "share-types=none", weld->diag);
}

static bool has_in_bitcode(const CudaModule *module, const char *symbol, bool is_kernel) {
    vec_each (unit, &module->units)
        vec_each (code, &(*unit)->codes)
            if (!code->is_cubin &&
                strings_contain(is_kernel ? &code->symbols.kernels : &code->symbols.variables,
                                symbol))
                return true;
    return false;
}

// Passes a managed option, or with a parameter a grid-constant one, to each module that has the
// symbol which the user's name stands for.
static bool hand_out(Weld *weld, const Builds *builds, const char *name, unsigned parameter) {
    bool is_kernel = parameter != 0, is_taken = false;
    SCOPED_ARENA(arena);
    Strings all = {0};
    vec_each (build, builds)
        vec_each (symbol, is_kernel ? &build->module->kernels : &build->module->variables)
            vec_push(&arena, &all, *symbol);
    const char *symbol;
    if (!user_name_find(name, &all, is_kernel, &symbol, weld->diag))
        return fail_in(weld->diag, weld->output);
    vec_each (build, builds)
        if (symbol && has_in_bitcode(build->module, symbol, is_kernel))
            is_taken = device_option_set(
                weld->arena, &build->options,
                is_kernel ? arena_printf(weld->arena, "grid-constant=%s:%u", symbol, parameter)
                          : arena_printf(weld->arena, "managed=%s", symbol),
                weld->diag);
    if (!symbol)
        warn(weld->diag, "%s: there is no device %s named %s", weld->output,
             is_kernel ? "kernel" : "variable", name);
    else if (!is_taken)
        warn(weld->diag,
             "%s: %s is in a cubin, which cannot be changed; compile its unit with -foffload-lto",
             weld->output, name);
    return true;
}

static bool hand_out_options(Weld *weld, const Builds *builds, const DeviceOptions *options) {
    vec_each (build, builds)
        vec_each (option, &options->as_given)
            if (!text_starts_with(*option, "managed=") &&
                !text_starts_with(*option, "grid-constant="))
                device_option_set(weld->arena, &build->options, *option, weld->diag);
    vec_each (name, &options->managed)
        if (!hand_out(weld, builds, *name, 0))
            return false;
    vec_each (request, &options->grid_constants)
        if (!hand_out(weld, builds, request->kernel, request->parameter))
            return false;
    return true;
}

// Whether the image has anything that the host can reach: a kernel or a variable.
static bool is_within_reach(const CudaImage *image) {
    vec_each (part, &image->parts)
        if (part->code->symbols.kernels.count || part->code->symbols.variables.count)
            return true;
    return false;
}

// As after clang's link, an image holds those of the module's units that have code for its GPU.
static void add_images(Weld *weld, Build *build, const Archs *archs, CudaImages *images) {
    build->first_image = images->count;
    vec_each (arch, archs) {
        CudaImage image = {.job = {.options = &build->options,
                                   .is_whole_program = true,
                                   .arch = *arch,
                                   .output_name = path_base_name(weld->output),
                                   .host = &build->host,
                                   .kernels_elsewhere = build->module->kernels_elsewhere}};
        vec_each (unit, &build->module->units) {
            CudaCodes codes = cuda_unit_codes_for(weld->arena, *unit, *arch);
            vec_each (code, &codes)
                vec_push(weld->arena, &image.parts, (CudaPart){*unit, *code});
            if (!codes.count)
                vec_push(weld->arena, &image.lacking, *unit);
        }
        if (is_within_reach(&image))
            vec_push(weld->arena, images, image);
    }
    build->image_count = images->count - build->first_image;
}

static void plan_result(Weld *weld, const DeviceResult *result, PlanModule *module, Map *planned) {
    vec_each (name, &result->host_types_read)
        plan_readable(&weld->plan, host_types_find(&weld->host, *name));
    vec_each (name, &result->slots)
        plan_slot(&weld->plan, module, *name, &weld->host);
    vec_each (variable, &result->managed)
        if (!map_get(planned, variable->name)) {
            map_put(weld->arena, planned, variable->name, variable);
            vec_push(weld->arena, &module->managed, *variable);
        }
}

static bool add_module(Weld *weld, Additions *additions, const Build *build,
                       const CudaImages *images) {
    Plan *plan = &weld->plan;
    Fatbin fatbin = {0};
    PlanModule module = {0};
    Map managed = {0};
    for (size_t i = 0; i < build->image_count; i++) {
        const CudaImage *image = &images->items[build->first_image + i];
        if (!assemble_add_entries(weld->arena, &fatbin, image->job.arch, image->cubin, image->ptx,
                                  weld->diag))
            return fail_in(weld->diag, weld->output);
        plan_result(weld, &image->result, &module, &managed);
    }
    if (!fatbin.entries.count)
        return fail(
            weld->diag,
            "%s: its CUDA objects have no GPU in common; compile them for the same --offload-arch",
            weld->output);
    plan_owner(plan, &build->module->kernels);
    plan_owner(plan, &build->module->variables);
    module.wrapper_symbol =
        additions_add_fatbin(additions, fatbin_write(weld->arena, &fatbin)).wrapper_symbol;
    vec_push(weld->arena, &plan->modules, module);
    plan->uses_cudart = true;
    return true;
}

bool cuda_link(Weld *weld, Additions *additions, const DeviceOptions *options,
               const CudaInputs *inputs) {
    Batch batch;
    CudaUnits units;
    if (!batch_open(weld->assembler, &batch, weld->diag) ||
        !cuda_symbols_resolve(&batch, inputs, &units, weld->diag))
        return false;
    Archs archs = named_archs(weld->arena, &inputs->units);
    CudaModules modules = cuda_modules_find(weld->arena, &units, &archs);
    Builds builds = {0};
    vec_each (module, &modules)
        if (module->kernels.count || module->variables.count) // or nothing on the host can reach it
            vec_push(weld->arena, &builds, (Build){.module = module});
    if (!hand_out_options(weld, &builds, options))
        return false;
    CudaImages images = {0};
    vec_each (build, &builds) {
        choose_host_types(weld, build);
        add_images(weld, build, &archs, &images);
    }
    if (!cuda_images_build(&batch, &inputs->libraries, weld->output, &images, weld->diag))
        return false;
    vec_each (build, &builds)
        if (!add_module(weld, additions, build, &images))
            return false;
    return true;
}
