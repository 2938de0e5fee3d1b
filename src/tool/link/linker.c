// Finds the real linker and runs it on the user's arguments, with copies in place of the edited
// inputs and fatweld's two objects around them. Its messages are caught and passed on with the
// user's file names restored.
#include "link/linker.h"

#include "base/file.h"
#include "base/process.h"
#include "base/words.h"
#include "link/copies.h"

#include <string.h>

bool linker_find(Linker *linker, const char *flavour) {
    static const char *const flavours[] = {
        [LINKER_BFD] = "bfd", [LINKER_GOLD] = "gold", [LINKER_LLD] = "lld", [LINKER_MOLD] = "mold"};
    flavour = flavour ? flavour : getenv("FATWELD_LD");
    flavour = flavour && *flavour ? flavour : "bfd";
    if (strchr(flavour, '/')) {
        linker->path = flavour;
        return !process_is_own_program(flavour) ||
               fail(linker->diag, "FATWELD_LD names fatweld itself; it must name the real linker");
    }
    Strings folders = process_path_folders(linker->arena);
    vec_push(linker->arena, &folders, LLVM_BIN_DIR);
    for (LinkerKind kind = LINKER_BFD; kind <= LINKER_MOLD; kind++)
        linker->kind = text_equal(flavour, flavours[kind]) ? kind : linker->kind;
    const char *name = linker->kind ? arena_printf(linker->arena, "ld.%s", flavour) : flavour;
    const Machine *machine = linker->line->machine;
    if (machine && machine != machine_of_this_program()) // GNU's linkers are built for one each
        linker->path = process_find(
            linker->arena, arena_printf(linker->arena, "%s-linux-gnu-%s", machine->name, name),
            &folders);
    if (!linker->path)
        linker->path = process_find(linker->arena, name, &folders);
    return linker->path || fail(linker->diag,
                                "cannot find the linker %s; install it, or set FATWELD_LD to bfd, "
                                "gold, lld, mold or a path",
                                name);
}

bool linker_ensure_scratch(Linker *linker) {
    if (!linker->scratch)
        linker->scratch = scratch_create(linker->arena, linker->diag);
    return linker->scratch != NULL;
}

// What the linker prints for this option. That is empty if it does not run, and the link itself
// will then say why.
static Bytes ask(Linker *linker, const char *option) {
    SCOPED_ARENA(arena);
    Diag ignored = {.arena = &arena};
    Scratch *scratch = scratch_create(&arena, &ignored);
    Command question = {.stdout_path = scratch ? scratch_path(scratch, "answer") : NULL,
                        .stderr_path = "/dev/null"};
    strings_add(&arena, &question.args, linker->path, option);
    Bytes answer;
    bool has_answered = scratch && process_run(&question, &(int){0}, &ignored) &&
                        file_read(linker->arena, question.stdout_path, &answer, &ignored);
    return has_answered ? answer : (Bytes){0};
}

LinkerKind linker_kind(Linker *linker) {
    if (linker->kind)
        return linker->kind;
    Bytes version = ask(linker, "--version");
    linker->kind = bytes_contain(version, "LLD")           ? LINKER_LLD
                   : bytes_start_with(version, "mold")     ? LINKER_MOLD
                   : bytes_start_with(version, "GNU gold") ? LINKER_GOLD
                   : bytes_start_with(version, "GNU ld")   ? LINKER_BFD
                                                           : LINKER_UNKNOWN;
    return linker->kind;
}

// GNU ld prints its default script. The others have no folders but those that compilers pass.
Strings linker_built_in_folders(void *linker) {
    return script_read(((Linker *)linker)->arena, ask(linker, "--verbose")).folders;
}

// Appends the user's arguments, with each edited file's copy in its place.
static bool add_user_args(Linker *linker, const LinkerRun *run, Copies *copies, Strings *args) {
    const LinkLine *line = linker->line;
    size_t next_input = 0;
    for (size_t i = 0; i < line->args.count; i++) {
        const LineInput *input = NULL;
        const char *copy = NULL;
        if (next_input < linker->inputs->files.count &&
            line->inputs.items[next_input].first_arg == i) {
            input = &line->inputs.items[next_input];
            const InputFile *file = linker->inputs->files.items[next_input++];
            if (file && !copies_write(copies, file, &copy, linker->diag))
                return false;
        }
        if (copy && input->kind == INPUT_SCRIPT_OPTION)
            vec_push(linker->arena, args, "-T");
        if (copy || !(run->is_trial && link_line_strips(line->args.items[i])))
            vec_push(linker->arena, args, copy ? copy : line->args.items[i]);
        i += copy ? input->arg_count - 1 : 0;
    }
    return true;
}

static bool add_own_object(Linker *linker, Copies *copies, Object *object, const char *name,
                           Strings *args) {
    const char *path;
    if (!object)
        return true;
    if (!copies_write_own(copies, object, name, process_own_file(linker->arena, "bin/fatweld"),
                          &path, linker->diag))
        return false;
    vec_push(linker->arena, args, path);
    return true;
}

// The compiler used a response file because the line is long, so we must too.
static bool move_into_response_file(Linker *linker, Strings *args) {
    const char *path = scratch_path(linker->scratch, "arguments");
    if (!file_write(path, words_join(linker->arena, args->items + 1, args->count - 1),
                    linker->diag))
        return false;
    args->count = 1;
    vec_push(linker->arena, args, arena_printf(linker->arena, "@%s", path));
    return true;
}

static bool relay(Linker *linker, const Copies *copies, const char *log, DiagLevel level) {
    Bytes bytes = {0};
    if (log && !file_read(linker->arena, log, &bytes, linker->diag))
        return false;
    if (bytes.size)
        diag_report(linker->diag, level, "%s",
                    bytes_to_string(linker->arena, copies_restore_names(copies, bytes, false)));
    return true;
}

static bool restore_names_in(Linker *linker, const Copies *copies, const char *path,
                             bool is_makefile) {
    Bytes bytes;
    if (!path || !file_is_regular(path) || !copies->list.count)
        return true;
    return file_read(linker->arena, path, &bytes, linker->diag) &&
           file_write(path, copies_restore_names(copies, bytes, is_makefile), linker->diag);
}

static bool pass_on_reports(Linker *linker, const Copies *copies, const Command *command) {
    vec_each (path, &linker->line->reports)
        if (!restore_names_in(linker, copies, *path, false))
            return false;
    return restore_names_in(linker, copies, linker->line->dependency_file, true) &&
           relay(linker, copies, command->stdout_path, DIAG_RELAYED_OUTPUT) &&
           relay(linker, copies, command->stderr_path, DIAG_RELAYED);
}

bool linker_run(Linker *linker, const LinkerRun *run, int *status) {
    Arena *arena = linker->arena;
    if (!linker_ensure_scratch(linker))
        return false;
    bool links_to_stdout =
        text_equal(linker->line->output, "-") || text_equal(linker->line->output, "/dev/stdout");
    Command command = {.stderr_path = scratch_path(linker->scratch, "messages"),
                       .stdout_path =
                           links_to_stdout ? NULL : scratch_path(linker->scratch, "output")};
    Copies copies = {arena, .scratch = linker->scratch};
    vec_push(arena, &command.args, linker->path);
    strings_add_array(arena, &command.args, linker->layout_args.items, linker->layout_args.count);
    strings_add_array(arena, &command.args, run->before.items, run->before.count);
    if (!add_own_object(linker, &copies, run->table_object, "fatweld-head.o", &command.args) ||
        !add_user_args(linker, run, &copies, &command.args) ||
        !add_own_object(linker, &copies, run->closing_object, "fatweld-tail.o", &command.args))
        return false;
    inputs_drop_edits(linker->inputs);
    strings_add_array(arena, &command.args, run->after.items, run->after.count);
    if ((linker->line->had_response_file && !move_into_response_file(linker, &command.args)) ||
        !process_run(&command, status, linker->diag))
        return false;
    return (*status == 0 && run->is_trial) || pass_on_reports(linker, &copies, &command);
}
