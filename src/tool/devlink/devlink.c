// The worker makes one module of each target's bitcode. For a GPU, ptxas then gives the image, with
// nvlink's help only if stock objects have brought cubins. All three share the CUDA link's cache.
#include "devlink/devlink.h"

#include "base/replacement.h"
#include "device/batch.h"
#include "device/facts.h"
#include "devlink/target.h"
#include "format/cubin.h"

typedef VEC(DevlinkTarget) Targets;

bool devlink_code_needs_image(const OffloadImage *code, bool has_runtime) {
    SCOPED_ARENA(arena);
    UnitFacts facts;
    return !facts_read(&arena, offload_property(code, FACTS_PROPERTY), &facts,
                       &(Diag){.arena = &arena}) ||
           facts.has_entries ||
           (has_runtime && facts.declared.count &&
            !text_starts_with(offload_property(code, "triple"), "nvptx"));
}

static const char *machine_of(const OffloadImage *code) {
    static const char *const machines[] = {"nvptx64", "x86_64", "aarch64"};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (text_starts_with(offload_property(code, "triple"), machines[i]))
            return machines[i];
    return NULL;
}

bool devlink_knows_target(const OffloadImage *code) {
    return machine_of(code) != NULL;
}

static void add_target(Arena *arena, const OffloadImage *code, Targets *targets) {
    DevlinkTarget added = {offload_property(code, "triple"), offload_property(code, "arch"),
                           .machine = machine_of(code)};
    vec_each (target, targets)
        if (target->machine == added.machine &&
            (!devlink_is_for_gpu(target) || text_equal(target->arch, added.arch)))
            return;
    if (!devlink_is_for_gpu(&added) || arch_parse(added.arch, &(Arch){0}))
        vec_push(arena, targets, added);
}

static bool find_targets(const Assembler *assembler, const DevlinkRequest *request,
                         Targets *targets, Diag *diag) {
    vec_each (file, &request->files)
        vec_each (code, &file->codes)
            if (!file->is_library && devlink_code_needs_image(code, request->has_runtime))
                add_target(assembler->arena, code, targets);
    vec_each (target, targets) {
        if (devlink_is_for_gpu(target) && !assembler->ptxas)
            return fail(diag, "code for %s needs ptxas; put the CUDA toolkit on PATH",
                        target->arch);
        if (!devlink_find_inputs(assembler, request, target, diag))
            return false;
        if (devlink_is_for_gpu(target) && target->linker_flags.count)
            return fail(diag, "the device link for %s cannot take or find %s", target->arch,
                        target->linker_flags.items[0]);
        if (devlink_is_for_gpu(target))
            arch_parse(target->arch, &target->job.arch);
        target->job.image_number = (unsigned)(target - targets->items);
        target->job.host_descriptors = request->host_descriptors;
        target->job.sees_every_type = request->has_every_type && !target->job.has_stock_code;
        // That takes variables in the image, which every other image would have to have too.
        target->job.calls_other_files =
            !devlink_is_for_gpu(target) && targets->count == 1 && !target->job.sees_every_type;
    }
    return true;
}

// LLVM asks for a debugger's code wherever there are lines, and ptxas does not optimise that.
static Bytes with_lines_only(Arena *arena, Bytes ptx) {
    const uint8_t *start = bytes_find(ptx, ", debug\n", strlen(", debug\n"));
    if (!start)
        return ptx;
    Buffer text = {.arena = arena};
    size_t before = (size_t)(start - ptx.data);
    buffer_add(&text, ptx.data, before);
    buffer_add_bytes(&text, read_rest(&(Reader){.bytes = ptx}, before + strlen(", debug")));
    return buffer_bytes(&text);
}

static bool add_cubins(const Batch *batch, const DevlinkTarget *target, Bytes *code, Diag *diag) {
    Arena *arena = batch->assembler.arena;
    const char *nvlink = nvlink_find(&batch->assembler);
    if (!nvlink)
        return fail(diag, "%s holds a cubin, which needs nvlink; put it beside ptxas",
                    target->natives.items[0].name);
    NativeLink link = {.arch = target->job.arch};
    vec_push(arena, &link.cubins, *code);
    vec_each (native, &target->natives)
        vec_push(arena, &link.cubins, native->code);
    if (!batch_link(batch, nvlink, &link, 1, diag))
        return false;
    *code = link.cubin;
    return !link.undefined.count ||
           fail(diag, "device code for %s that missed fatweld-flang uses what no unit defines: %s",
                target->arch, strings_abridge(arena, &link.undefined));
}

// ptxas can compile each function anew for each kernel that calls it. That may halve the registers,
// and takes about a second for each thousand instructions.
static bool may_clone(const DevlinkTarget *target, const DeviceResult *result) {
    enum {
        MOST_INSTRUCTIONS_CLONED = 60000,
    };
    return !target->is_all_unoptimised && result->called_weight <= MOST_INSTRUCTIONS_CLONED;
}

static bool finish_gpus(const Batch *batch, const Targets *targets, DeviceResult *results,
                        Diag *diag) {
    Arena *arena = batch->assembler.arena;
    VEC(Assembly) assemblies = {0};
    vec_each (target, targets) {
        Bytes ptx = results[target - targets->items].code;
        if (devlink_is_for_gpu(target))
            vec_push(arena, &assemblies,
                     (Assembly){target->is_for_debugger ? ptx : with_lines_only(arena, ptx),
                                target->job.arch, .is_relocatable = target->natives.count != 0,
                                .may_clone = may_clone(target, &results[target - targets->items]),
                                .has_lines = target->wants_lines && !target->is_for_debugger});
    }
    if (!batch_assemble(batch, assemblies.items, assemblies.count, diag))
        return false;
    const Assembly *assembly = assemblies.items;
    vec_each (target, targets) {
        if (!devlink_is_for_gpu(target) || !assembly)
            continue;
        Bytes *code = &results[target - targets->items].code;
        *code = assembly++->cubin;
        if (target->natives.count && !add_cubins(batch, target, code, diag))
            return false;
        if (!cubin_is_loadable(*code))
            return fail(diag,
                        "the code for %s uses a name that nothing defines; link with -save-temps, "
                        "and look for .extern in the PTX",
                        target->arch);
    }
    return true;
}

// As OUTPUT.TARGET.SUFFIX, for -save-temps.
static bool save(const DevlinkRequest *request, const DevlinkTarget *target, const char *suffix,
                 Bytes bytes, Diag *diag) {
    return !request->wrapper->saves_temps ||
           replace_file(arena_printf(diag->arena, "%s.%s.%s", request->output,
                                     devlink_is_for_gpu(target) ? target->arch : target->machine,
                                     suffix),
                        bytes, diag);
}

static bool save_workers_files(const DevlinkRequest *request, const Targets *targets,
                               const DeviceResult *results, Diag *diag) {
    vec_each (target, targets) {
        const DeviceResult *result = &results[target - targets->items];
        if (!save(request, target, devlink_is_for_gpu(target) ? "ptx" : "o", result->code, diag) ||
            (result->ir && !save(request, target, "ll", bytes_of_string(result->ir), diag)))
            return false;
    }
    return true;
}

bool devlink_run(Assembler assembler, const DevlinkRequest *request, DevlinkImages *images,
                 Diag *diag) {
    Arena *arena = assembler.arena;
    Targets targets = {0};
    Batch batch;
    if (!find_targets(&assembler, request, &targets, diag) || !batch_open(assembler, &batch, diag))
        return false;
    DeviceJob *jobs = arena_array(arena, DeviceJob, targets.count);
    DeviceResult *results = arena_array(arena, DeviceResult, targets.count);
    for (size_t i = 0; i < targets.count; i++)
        jobs[i] = targets.items[i].job;
    if (!batch_run_stages(&batch, jobs, targets.count, results, diag) ||
        !save_workers_files(request, &targets, results, diag) ||
        !finish_gpus(&batch, &targets, results, diag))
        return false;
    vec_each (target, &targets) {
        DevlinkImage image = {{OFFLOAD_IMAGE_OBJECT, .offload_kind = OFFLOAD_OPENMP},
                              results[target - targets.items],
                              .is_whole = !target->job.has_stock_code};
        image.offload.image = image.result.code;
        if (!devlink_is_for_gpu(target) &&
            !devlink_for_cpu(&assembler, request, target, &image.offload.image, diag))
            return false;
        if (!save(request, target, devlink_is_for_gpu(target) ? "cubin" : "so", image.offload.image,
                  diag))
            return false;
        vec_push(arena, &image.offload.properties, (OffloadProperty){"triple", target->triple});
        vec_push(arena, &image.offload.properties, (OffloadProperty){"arch", target->arch});
        vec_each (property, &image.result.properties) {
            size_t length = strcspn(*property, "=");
            vec_push(arena, &image.offload.properties,
                     (OffloadProperty){arena_strndup(arena, *property, length),
                                       *property + length + ((*property)[length] != 0)});
        }
        vec_push(arena, images, image);
    }
    return true;
}
