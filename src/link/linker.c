// Finds and runs the real linker.
#include "base/file.h"
#include "base/process.h"
#include "base/words.h"
#include "link/steps.h"

#include <string.h>

bool linker_find(Link *link, const char *flavour) {
    static const char *const flavours[] = {"bfd", "gold", "lld", "mold"};
    flavour = flavour ? flavour : getenv("FATWELD_LD");
    flavour = flavour && *flavour ? flavour : "bfd";
    if (strchr(flavour, '/')) {
        link->linker = flavour;
        return !process_is_own_program(flavour) ||
               fail(link->diag, "FATWELD_LD names fatweld itself; it must name the real linker");
    }
    Strings folders = process_path_folders(link->arena);
    vec_push(link->arena, &folders, LLVM_BIN_DIR);
    const char *name =
        text_is_one_of(flavour, flavours) ? arena_printf(link->arena, "ld.%s", flavour) : flavour;
    const Machine *machine = link->line.machine;
    if (machine && machine != machine_of_this_program()) // GNU's linkers are built for one each
        link->linker = process_find(
            link->arena, arena_printf(link->arena, "%s-linux-gnu-%s", machine->name, name),
            &folders);
    if (!link->linker)
        link->linker = process_find(link->arena, name, &folders);
    return link->linker || fail(link->diag,
                                "cannot find the linker %s; install it, or set FATWELD_LD to bfd, "
                                "gold, lld, mold or a path",
                                name);
}

static bool is_edited(const InputFile *file) {
    vec_each (unit, &file->units)
        if ((*unit)->edited)
            return true;
    return false;
}

static bool write_edited(const InputFile *file, const char *path, Diag *diag) {
    if (!file->archive.count)
        return file_write(path, object_write(file->units.items[0]->edited), diag);
    SCOPED_ARENA(arena);
    Archive archive = {0};
    vec_each (member, &file->archive)
        vec_push(&arena, &archive, *member);
    vec_each (unit, &file->units)
        if ((*unit)->edited)
            archive.items[(*unit)->member - file->archive.items].bytes =
                object_write((*unit)->edited);
    Bytes bytes;
    return (archive_write(&arena, &archive, &bytes, diag) || fail_in(diag, file->path)) &&
           file_write(path, bytes, diag);
}

// Appends the user's arguments, with each edited file's copy in its place.
static bool add_user_args(Link *link, Map *copies, Strings *args) {
    const LinkLine *line = &link->line;
    size_t next_arg = 0;
    for (size_t i = 0; i < line->inputs.count; i++) {
        const InputFile *file = link->inputs.files.items[i];
        if (!is_edited(file))
            continue;
        const char *copy = map_get_pointer(copies, file);
        if (!copy) {
            copy = scratch_path(link->scratch, path_base_name(file->path));
            map_put_pointer(link->arena, copies, file, copy);
            if (!write_edited(file, copy, link->diag))
                return false;
        }
        const LineInput *input = &line->inputs.items[i];
        strings_add_array(link->arena, args, line->args.items + next_arg,
                          input->first_arg - next_arg);
        vec_push(link->arena, args, copy);
        next_arg = input->first_arg + input->arg_count;
    }
    for (; next_arg < line->args.count; next_arg++)
        vec_push(link->arena, args, line->args.items[next_arg]);
    return true;
}

// The compiler used a response file because the line is long, so we must too.
static bool move_into_response_file(Link *link, Strings *args) {
    const char *path = scratch_path(link->scratch, "arguments");
    if (!file_write(path, words_join(link->arena, args->items + 1, args->count - 1), link->diag))
        return false;
    args->count = 1;
    vec_push(link->arena, args, arena_printf(link->arena, "@%s", path));
    return true;
}

static bool relay_messages(Link *link, const Map *copies, const char *log) {
    Bytes bytes;
    if (!file_read(link->arena, log, &bytes, link->diag))
        return false;
    const char *messages = bytes_to_string(link->arena, bytes);
    vec_each (file, &link->inputs.files) {
        const char *copy = map_get_pointer(copies, *file);
        if (copy && strstr(messages, copy))
            messages = text_replace(link->arena, messages, copy, (*file)->path);
    }
    if (*messages)
        diag_report(link->diag, DIAG_RELAYED, "%s", messages);
    return true;
}

bool linker_run(Link *link, const LinkerRun *run, int *status) {
    Command linker = {.stderr_path = scratch_path(link->scratch, "messages"),
                      .stdout_path = run->is_quiet_if_it_works ? "/dev/null" : NULL};
    Map copies = {0};
    vec_push(link->arena, &linker.args, link->linker);
    strings_add_array(link->arena, &linker.args, run->before.items, run->before.count);
    if (!add_user_args(link, &copies, &linker.args))
        return false;
    strings_add_array(link->arena, &linker.args, run->after.items, run->after.count);
    if ((link->line.had_response_file && !move_into_response_file(link, &linker.args)) ||
        !process_run(&linker, status, link->diag))
        return false;
    return (*status == 0 && run->is_quiet_if_it_works) ||
           relay_messages(link, &copies, linker.stderr_path);
}
