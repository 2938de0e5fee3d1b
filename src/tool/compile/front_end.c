// The host's front end runs first, and its HLFIR gives the whole binding tables. If device code may
// make a type-bound call, the device's front end is then stopped at HLFIR too. Its tables are
// repaired, and its step is changed to go on from the repaired text.
#include "compile/front_end.h"

#include "base/file.h"
#include "base/process.h"
#include "compile/binding_tables.h"
#include "compile/step.h"
#include "compile/type_aliases.h"

#include <string.h>

static bool is_not_understood(const FrontEnd *front_end, const char *source) {
    return fail(front_end->diag,
                "%s: fatweld cannot follow this flang's HLFIR (%s), and a type-bound call on the "
                "device could reach the wrong procedure; use flang 22, or pass --share-types=none "
                "to get the compiler's own code",
                source, front_end->diag->error);
}

static bool read_hlfir(const FrontEnd *front_end, const char *path, const char *source,
                       Hlfir *hlfir) {
    Bytes text;
    return (file_read(front_end->arena, path, &text, front_end->diag) &&
            hlfir_read(front_end->arena, text, hlfir, front_end->diag)) ||
           is_not_understood(front_end, source);
}

// Where -save-temps=obj puts the HLFIR: beside the output, and named after the source.
static const char *saved_hlfir_path(Arena *arena, const Strings *step) {
    const char *output = step_value(step, "-o"), *source = path_base_name(step_input(step));
    const char *extension = strrchr(source, '.');
    return arena_printf(arena, "%.*s%.*s-fir.mlir", (int)(path_base_name(output) - output), output,
                        (int)(extension ? (size_t)(extension - source) : strlen(source)), source);
}

static Command hlfir_command(Arena *arena, const Strings *step, const char *path) {
    Command command = {.args = step_with_output(arena, step, "-emit-hlfir", path)};
    strings_add(arena, &command.args, HLFIR_PRINT_OPTIONS);
    return command;
}

// A guess from the source text. It only chooses the quicker of two ways to get the same HLFIR, so
// it may be wrong.
static bool seems_to_have_types(const char *source) {
    SCOPED_ARENA(arena);
    Bytes text;
    return file_is_regular(source) && file_read(&arena, source, &text, &(Diag){.arena = &arena}) &&
           (bytes_contain(text, "%") || bytes_contain(text, "class") ||
            bytes_contain(text, "CLASS"));
}

// There are two ways to get the host's HLFIR. -save-temps costs next to nothing in a unit with no
// types. With types it takes nearly as long as a second run of the front end, so there a second run
// is made, on another core.
bool front_end_run_host(FrontEnd *front_end, const Strings *step, int *status) {
    Arena *arena = front_end->arena;
    Command commands[2] = {0};
    int statuses[2] = {0};
    bool runs_twice = seems_to_have_types(step_input(step));
    const char *path =
        runs_twice ? scratch_path(front_end->scratch, "host.mlir") : saved_hlfir_path(arena, step);
    strings_add_array(arena, &commands[0].args, step->items, step->count);
    if (runs_twice) {
        commands[1] = hlfir_command(arena, step, path);
        commands[1].stderr_path = "/dev/null"; // the first run gives the same messages
    } else {
        strings_add(arena, &commands[0].args, "-save-temps=obj", HLFIR_PRINT_OPTIONS);
    }
    if (!process_run_all(commands, runs_twice ? 2 : 1, statuses, front_end->diag))
        return false;
    *status = statuses[0];
    if (*status == 0 && statuses[1] != 0)
        return fail(front_end->diag,
                    "%s: flang -emit-hlfir ended with status %d, though the unit compiles",
                    step_input(step), statuses[1]);
    return *status != 0 || read_hlfir(front_end, path, step_input(step), &front_end->host);
}

// The device's copy of a procedure with a target region still has that procedure's host code.
static bool may_dispatch_on_device(const Hlfir *host) {
    return host->calls.count && (bytes_contain(host->text, "\"omp.target\"") ||
                                 bytes_contain(host->text, "omp.declare_target"));
}

bool front_end_prepare_device(FrontEnd *front_end, Strings *step, int *status) {
    Arena *arena = front_end->arena;
    front_end->call_marks = (Strings){0};
    *status = 0;
    if (!may_dispatch_on_device(&front_end->host))
        return true;
    const char *source = step_input(step);
    const char *path = scratch_path(front_end->scratch, "device.mlir");
    Command command = hlfir_command(arena, step, path);
    if (!process_run(&command, status, front_end->diag))
        return false;
    if (*status != 0)
        return true; // flang has said why, and the caller passes its status on

    Hlfir device;
    Bytes repaired;
    if (!read_hlfir(front_end, path, source, &device))
        return false;
    if (!binding_tables_repair(arena, &front_end->host, &device, &repaired, front_end->diag))
        return is_not_understood(front_end, source);
    front_end->call_marks = binding_tables_call_marks(arena, &front_end->host, &device);
    path = scratch_path(front_end->scratch, "device.mlir");
    front_end->replaced_source = source;
    *step = step_with_input(arena, step, "mlir", path);
    return file_write(path, type_aliases_introduce(arena, repaired), front_end->diag);
}
