// The host's front end runs as far as HLFIR. For most units that is all that a device needs too.
// A unit with kernels is lowered differently for a device, so there the device's front end runs as
// well. Both sides are then repaired (repairs.h), and flang goes on from the edited text.
#include "compile/front_end.h"

#include "base/file.h"
#include "base/process.h"
#include "base/replacement.h"
#include "compile/repairs.h"
#include "compile/step.h"
#include "compile/variables.h"
#include "device/stage.h"

#define DEBUG_OPTION "-debug-info-kind="

static bool is_not_understood(const FrontEnd *front_end) {
    return fail(front_end->diag,
                "%s: fatweld cannot follow this flang's HLFIR (%s), so its device code could be "
                "wrong; use flang %d, or pass --share-types=none to get the compiler's own code",
                front_end->facts.source, front_end->diag->error, WORKER_LLVM_MAJOR);
}

static bool relay_messages(const FrontEnd *front_end, const Command *command) {
    Bytes messages;
    if (!file_read(front_end->arena, command->stderr_path, &messages, front_end->diag))
        return false;
    if (messages.size)
        diag_report(front_end->diag, DIAG_RELAYED, "%s",
                    bytes_to_string(front_end->arena, messages));
    return true;
}

// Its messages are held back, as another run will give them again.
static Command hlfir_command(const FrontEnd *front_end, const Strings *step, const char *path) {
    Strings args = step_without(front_end->arena, step, "-save-temps", 0);
    Command command = {.args = step_with_output(front_end->arena, &args, "-emit-hlfir", path),
                       .stderr_path = scratch_path(front_end->scratch, "messages"),
                       .purpose = step == &front_end->host_step ? "flang, to the host's HLFIR"
                                                                : "flang, to the device's HLFIR"};
    strings_add(front_end->arena, &command.args, MLIR_PRINT_OPTIONS);
    if (front_end->has_private_on_target)
        strings_add(front_end->arena, &command.args, PRIVATE_ON_TARGET_OPTION);
    return command;
}

// The text comes on standard input, since flang would record a temporary's name in the output.
static bool command_for_unit(const FrontEnd *front_end, const Strings *step, const Mlir *unit,
                             Command *command) {
    Strings args = step_without(front_end->arena, step, "-save-temps", 0);
    *command = (Command){.args = step_with_input(front_end->arena, &args, "mlir", "-"),
                         .stdin_path = scratch_path(front_end->scratch, "unit.mlir")};
    SCOPED_ARENA(arena);
    return file_write(command->stdin_path, mlir_write(&arena, unit), front_end->diag);
}

static bool name_source_in_debug_info(const FrontEnd *front_end, const char *bitcode) {
    DeviceUnit unit = {.name = front_end->facts.source};
    DeviceJob job = {.units = {.items = &unit, .count = 1},
                     .options = arena_new(front_end->arena, DeviceOptions),
                     .task = TASK_NAME_SOURCE,
                     .toolchain_folders =
                         step_toolchain_folders(front_end->arena, &front_end->host_step),
                     .output_name = ""};
    DeviceResult result;
    return file_read(front_end->arena, bitcode, &unit.code, front_end->diag) &&
           device_stage_run(front_end->arena, front_end->scratch, &job, &result, front_end->diag) &&
           replace_file(bitcode, result.code, front_end->diag);
}

static Strings step_for_hosts_machine(const FrontEnd *front_end) {
    static const char *const options[] = {"-triple", "-target-cpu", "-target-feature"};
    Strings step =
        step_without(front_end->arena, &front_end->device_step, "-fopenmp-host-ir-file-path", 1);
    // Under -save-temps the device has a preprocessed file of its own, which is not written yet.
    *vec_last(&step) = step_input(&front_end->host_step);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        step = step_without(front_end->arena, &step, options[i], 1);
        Strings values = step_values(front_end->arena, &front_end->host_step, options[i]);
        vec_each (value, &values)
            strings_add(front_end->arena, &step, options[i], *value);
    }
    return step;
}

// MLIR passes over a printout whose file it cannot open. This only saves time, so it does no harm
// where a flang has other passes.
static void block_other_printouts(Arena *arena, const char *folder) {
    static const char *const passes[] = {"omp-automap-to-target-data", "omp-map-info-finalization",
                                         "omp-mark-declare-target", NULL, ""};
    for (unsigned i = 0; i < COUNT_OF(passes); i++)
        if (passes[i])
            folder_make(arena_printf(arena, "%s/builtin_module_no-symbol-name/%u_%s.mlir", folder,
                                     i + 1, passes[i]));
}

// flang has no option to stop before its filter of procedures, or to print the unit only there. It
// prints it before every pass, so the type info of other units, most of the text, is left out.
static Command device_front_end_command(FrontEnd *front_end) {
    Arena *arena = front_end->arena;
    Strings step = step_for_hosts_machine(front_end);
    Command command = hlfir_command(front_end, &step, "/dev/null");
    front_end->printouts = scratch_path(front_end->scratch, "passes");
    strings_add(arena, &command.args, "-mmlir", "--skip-external-rtti-definition", "-mmlir",
                "--mlir-print-ir-before-all", "-mmlir",
                arena_printf(arena, "--mlir-print-ir-tree-dir=%s", front_end->printouts));
    block_other_printouts(arena, front_end->printouts);
    return command;
}

static bool read_device_text(FrontEnd *front_end) {
    Strings paths =
        path_glob(front_end->arena, front_end->printouts, "*/*_omp-function-filtering.mlir");
    if (paths.count == 1)
        return file_read(front_end->arena, paths.items[0], &front_end->device_text,
                         front_end->diag);
    diag_set_error(front_end->diag, "it has no pass omp-function-filtering");
    return is_not_understood(front_end);
}

// The device's front end takes as long as the host's, and runs beside one of the host's steps.
static bool run_host_command(FrontEnd *front_end, Command host, bool with_device, int *status) {
    Command commands[2] = {host};
    int statuses[2] = {0};
    if (with_device)
        commands[1] = device_front_end_command(front_end);
    if (!process_run_all(commands, with_device ? 2 : 1, statuses, front_end->diag))
        return false;
    *status = statuses[0];
    front_end->device_status = with_device ? statuses[1] : front_end->device_status;
    return true;
}

// Only the host's HLFIR can tell whether a unit has kernels, but the usual spelling shows it
// sooner.
static bool shows_kernels(const FrontEnd *front_end) {
    SCOPED_ARENA(arena);
    Bytes source;
    return file_is_regular(front_end->facts.source) &&
           file_read(&arena, front_end->facts.source, &source, front_end->diag) &&
           strcasestr(bytes_to_string(&arena, source), "$omp target");
}

static bool run_host_to_hlfir(FrontEnd *front_end, const char *path, Command *command,
                              int *status) {
    *command = hlfir_command(front_end, &front_end->host_step, path);
    Bytes messages;
    if (!run_host_command(front_end, *command, shows_kernels(front_end), status) ||
        !file_read(front_end->arena, command->stderr_path, &messages, front_end->diag))
        return false;
    if (*status == 0 || front_end->has_private_on_target ||
        !front_end->flang->hides_private_on_target ||
        !strstr(bytes_to_string(front_end->arena, messages), PRIVATE_ON_TARGET_REFUSAL))
        return true;
    front_end->has_private_on_target = true;
    return run_host_to_hlfir(front_end, path, command, status);
}

static bool finish_host(FrontEnd *front_end, Command host, int *status) {
    host.purpose = "flang, to the host's bitcode";
    bool has_entries = front_end->facts.has_entries;
    if (!run_host_command(front_end, host, has_entries && !front_end->printouts, status))
        return false;
    if (*status != 0 || !has_entries)
        return true;
    *status = front_end->device_status;
    if (*status == 0)
        return read_device_text(front_end);
    Strings step = step_for_hosts_machine(front_end);
    Command for_messages = hlfir_command(front_end, &step, "/dev/null");
    for_messages.stderr_path = NULL;
    return process_run(&for_messages, &(int){0}, front_end->diag);
}

bool front_end_run_host(FrontEnd *front_end, const Strings *step, int *status) {
    Arena *arena = front_end->arena;
    Diag *diag = front_end->diag;
    front_end->host_step = *step;
    front_end->facts.source = step_input(step);
    const char *path = scratch_path(front_end->scratch, "host.mlir");
    Command first, second = {.args = *step};
    if (!run_host_to_hlfir(front_end, path, &first, status))
        return false;
    if (*status != 0)
        return relay_messages(front_end, &first);

    Mlir edited;
    Intents intents = {arena, front_end->scratch, .step = step};
    Repair repair = {&edited,          &front_end->host,
                     front_end->flang, .intents = &intents,
                     .diag = diag,     .has_changed = front_end->has_private_on_target};
    if (!file_read(arena, path, &front_end->host_text, diag) ||
        !mlir_read(arena, front_end->host_text, &front_end->host, diag) ||
        !mlir_read_beside(&front_end->host, front_end->host_text, &edited, diag))
        return is_not_understood(front_end);
    device_unit_note_facts(&front_end->host, &front_end->facts);
    variables_note_facts(&front_end->host, &front_end->facts);
    if (!repairs_apply(&repair))
        return repair.is_refused ? false : is_not_understood(front_end);
    if (!repair.has_changed)
        return finish_host(front_end, second, status);
    return relay_messages(front_end, &first) &&
           command_for_unit(front_end, step, &edited, &second) &&
           finish_host(front_end, second, status) &&
           (*status != 0 || !*step_joined_value(step, DEBUG_OPTION) ||
            name_source_in_debug_info(front_end, step_output(step)));
}

static bool make_device_unit(FrontEnd *front_end, const DeviceTarget *target, Mlir *unit) {
    Diag *diag = front_end->diag;
    Mlir host;
    if (!mlir_read_beside(&front_end->host, front_end->host_text, &host, diag))
        return is_not_understood(front_end);
    *unit = host;
    if (front_end->facts.has_entries) {
        if (!mlir_read_beside(&host, front_end->device_text, unit, diag))
            return is_not_understood(front_end);
        device_unit_complete(unit, &host);
    }
    Repair repair = {unit, &front_end->host, front_end->flang, .is_for_device = true, .diag = diag};
    if (repairs_apply(&repair) && device_unit_make(unit, target, diag))
        return true;
    return repair.is_refused ? false : is_not_understood(front_end);
}

// ptxas takes full debug information only for code that it does not optimise.
static const char *debug_info_for(const Strings *step, const UnitFacts *facts) {
    bool is_full = text_equal(step_joined_value(step, DEBUG_OPTION), "standalone") &&
                   (facts->is_for_debugger || !step_is_for_gpu(step));
    return is_full ? DEBUG_OPTION "standalone" : DEBUG_OPTION "line-tables-only";
}

// flang's own passes run at the user's level. LLVM's are left for the device link, which runs them
// only on what kernels reach.
static void add_device_options(Arena *arena, const Strings *step, const UnitFacts *facts,
                               Strings *args) {
    *args = step_without(arena, args, "-flto", 0);
    strings_add(arena, args, debug_info_for(step, facts), "-mllvm", "-opt-bisect-limit=0", "-mllvm",
                "-opt-bisect-verbose=false");
    if (step_is_for_gpu(step)) // the pass knows no way to hand a GPU a complex value
        strings_add(arena, args, "-mllvm", "-disable-target-rewrite");
}

bool front_end_run_device(FrontEnd *front_end, const Strings *step, Keep keep, Bytes *bitcode,
                          UnitFacts *facts, int *status) {
    Arena *arena = front_end->arena;
    *facts = front_end->facts;
    facts->wants_lines = *step_joined_value(step, DEBUG_OPTION) != 0;
    facts->is_optimised = step_is_optimised(step);
    facts->is_for_debugger =
        text_equal(step_joined_value(step, DEBUG_OPTION), "standalone") && !step_is_optimised(step);
    facts->llvm_options = step_values(arena, step, "-mllvm");

    const char *path = scratch_path(front_end->scratch, "device.bc");
    Strings lowering = step_with_output(arena, step, "-emit-llvm-bc", path);
    DeviceTarget target = {step_value(step, "-triple"),
                           facts->has_entries ? step_host_bitcode(step) : NULL, keep};
    for (;; target.keep++) {
        Mlir unit;
        Command command;
        if (!make_device_unit(front_end, &target, &unit) ||
            !command_for_unit(front_end, &lowering, &unit, &command))
            return false;
        add_device_options(arena, step, facts, &command.args);
        command.stderr_path = scratch_path(front_end->scratch, "messages");
        command.purpose = "flang, to the device's bitcode";
        if (!process_run(&command, status, front_end->diag))
            return false;
        if (*status == 0)
            return file_read(arena, path, bitcode, front_end->diag);
        if (target.keep == KEEP_DECLARED)
            return relay_messages(front_end, &command);
    }
}
