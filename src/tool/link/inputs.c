// Finds and opens the inputs, as the real linker will.
#include "link/inputs.h"

#include "base/file.h"
#include "base/input_limits.h"
#include "format/bitcode.h"
#include "format/offload.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    const LinkLine *line;
    Inputs *inputs;
    Strings folders;
    BuiltInFolders *built_in_folders; // null once it has been asked
    void *context;
    InputFiles archives;
    int script_depth, script_count;
} Opening;

const char *unit_name(Arena *arena, const Unit *unit) {
    return unit->member ? arena_printf(arena, "%s(%s)", unit->file->path, unit->member->name)
                        : unit->file->path;
}

static void note_lto_object(Opening *opening, const Unit *unit) {
    Inputs *inputs = opening->inputs;
    inputs->lto_object = unit_name(opening->arena, unit);
    if (!inputs->lto_with_type_info && may_name_descriptor(unit->bytes))
        inputs->lto_with_type_info = inputs->lto_object;
    if (!inputs->lto_with_device_code && bytes_contain(unit->bytes, "__cudaRegisterFatBinary"))
        inputs->lto_with_device_code = inputs->lto_object;
    if (!bytes_contain(unit->bytes, "llvm.embedded.object"))
        return;
    Unit *added = arena_new(opening->arena, Unit);
    *added = *unit;
    added->name = inputs->lto_object;
    vec_push(opening->arena, &inputs->bitcode_units, added);
    vec_push(opening->arena, &unit->file->units, added);
}

// Records that a file is damaged. That is an error at once only if the file may hold device code.
// Otherwise the real linker may still accept it.
static bool note_damage(Opening *opening, const InputFile *file, const char *cause) {
    const char *damage = arena_printf(opening->arena, "%s: %s", file->path, cause);
    if (bytes_contain(file->bytes, "fatbin") || bytes_contain(file->bytes, OFFLOAD_SECTION))
        return fail(opening->diag, "%s", damage);
    opening->inputs->damage = opening->inputs->damage ? opening->inputs->damage : damage;
    return true;
}

static bool is_for_another_machine(const Inputs *inputs, Bytes bytes) {
    return bytes_start_with(bytes, ELFMAG) &&
           (!elf_is_64bit_little_endian(bytes) ||
            (inputs->machine && elf_machine(bytes) != inputs->machine->id));
}

// Anything that is not ELF for this machine is left to the real linker.
static bool add_unit(Opening *opening, Unit unit) {
    Inputs *inputs = opening->inputs;
    if (bitcode_has_magic(unit.bytes))
        note_lto_object(opening, &unit);
    if (!elf_is_64bit_little_endian(unit.bytes))
        return true;
    Diag problem = {.arena = opening->arena};
    if (!elf_peek_names(unit.bytes, &unit.names) &&
        !elf_read(opening->arena, unit.bytes, &unit.elf, &problem))
        return unit.is_optional || note_damage(opening, unit.file, problem.error);
    if (!inputs->machine)
        inputs->machine = machine_find(elf_machine(unit.bytes));
    if (!inputs->machine || is_for_another_machine(inputs, unit.bytes) ||
        !unit.names.of_symbols.size)
        return true;
    Unit *added = arena_new(opening->arena, Unit);
    *added = unit;
    unit_note_hints(added);
    vec_push(opening->arena, &inputs->opened, added);
    return true;
}

static bool open_named(Opening *opening, LineInput input, const char *script, InputFile **file);

static bool open_script(Opening *opening, LineInput input, InputFile *file) {
    if (opening->script_depth == LIMIT_SCRIPT_NESTING)
        return fail(opening->diag,
                    "%s: linker scripts nest more than %d deep; does one name itself?", file->path,
                    LIMIT_SCRIPT_NESTING);
    if (++opening->script_count > LIMIT_INDIRECT_FILES)
        return fail(opening->diag, "%s: the link names more scripts than the limit of %d",
                    file->path, LIMIT_INDIRECT_FILES);
    file->script = script_read(opening->arena, file->bytes);
    vec_push(opening->arena, &opening->inputs->scripts, file);
    opening->inputs->has_own_layout |= file->script.has_layout;
    vec_each (folder, &file->script.folders)
        vec_push(opening->arena, &opening->folders,
                 link_line_in_sysroot(opening->arena, opening->line, *folder));
    opening->script_depth++;
    vec_each (named, &file->script.inputs) {
        const char *library = text_after(named->name, "-l");
        input.kind = library ? INPUT_LIBRARY : INPUT_PATH;
        input.name = library ? library : named->name;
        InputFile *inner;
        if (!open_named(opening, input, file->path, &inner))
            return false;
        vec_push(opening->arena, &file->named, inner);
    }
    opening->script_depth--;
    return true;
}

static bool is_text(Bytes bytes) {
    bytes.size = bytes.size < 64 ? bytes.size : 64;
    return !bytes_find(bytes, "", 1);
}

static bool add_contents(Opening *opening, LineInput input, InputFile *file) {
    if (file->archive.count)
        vec_push(opening->arena, &opening->archives, file);
    else if (is_text(file->bytes) && !archive_has_magic(file->bytes))
        return open_script(opening, input, file);
    else
        return add_unit(opening, (Unit){file, .bytes = file->bytes, .is_optional = input.is_lazy});
    vec_each (member, &file->archive)
        if (member->name &&
            !add_unit(opening, (Unit){file, member, member->bytes, .is_optional = true}))
            return false;
    return true;
}

static bool suits_machine(const Inputs *inputs, const InputFile *file) {
    vec_each (member, &file->archive)
        if (member->name)
            return !is_for_another_machine(inputs, member->bytes);
    return !is_for_another_machine(inputs, file->bytes);
}

// Opens the file at this path, unless one has been found already. `file` stays null if there is
// none, or if it is for another machine, which a linker's search passes over.
static bool try_path(Opening *opening, LineInput input, const char *path, InputFile **file) {
    if (*file || !file_is_regular(path))
        return true;
    vec_each (archive, &opening->archives)
        if (text_equal(path_base_name((*archive)->path), path_base_name(path)) &&
            file_same((*archive)->path, path))
            *file = *archive;
    if (*file)
        return true;
    InputFile *opened = arena_new(opening->arena, InputFile);
    opened->path = path;
    Diag problem = {.arena = opening->arena};
    if (!file_read(opening->arena, path, &opened->bytes, &problem))
        return true; // nor can the real linker read it
    if (archive_has_magic(opened->bytes) &&
        !archive_read_for_link(opening->arena, path, opened->bytes, &opened->archive, &problem) &&
        !note_damage(opening, opened, problem.error))
        return false;
    if (!suits_machine(opening->inputs, opened))
        return true;
    *file = opened;
    return add_contents(opening, input, opened);
}

static bool search(Opening *opening, LineInput input, InputFile **file) {
    Arena *arena = opening->arena;
    bool is_exact = input.kind != INPUT_LIBRARY || input.name[0] == ':';
    const char *name = input.name + (input.kind == INPUT_LIBRARY && is_exact);
    for (size_t i = 0; !*file; i++) {
        if (i == opening->folders.count && opening->built_in_folders) {
            Strings more = opening->built_in_folders(opening->context);
            vec_each (folder, &more)
                vec_push(arena, &opening->folders,
                         link_line_in_sysroot(arena, opening->line, *folder));
            opening->built_in_folders = NULL;
        }
        if (i == opening->folders.count)
            return true;
        const char *start =
            arena_printf(arena, "%s/%s%s", opening->folders.items[i], is_exact ? "" : "lib", name);
        if ((!is_exact && !input.is_static &&
             !try_path(opening, input, arena_printf(arena, "%s.so", start), file)) ||
            !try_path(opening, input, is_exact ? start : arena_printf(arena, "%s.a", start), file))
            return false;
    }
    return true;
}

// A script's names are looked for beside it, then here, and then as libraries are.
static bool open_named(Opening *opening, LineInput input, const char *script, InputFile **file) {
    Arena *arena = opening->arena;
    const LinkLine *line = opening->line;
    *file = NULL;
    if (input.kind == INPUT_LIBRARY)
        return search(opening, input, file);
    const char *path = script ? link_line_in_sysroot(arena, line, input.name) : input.name;
    bool is_absolute = path[0] == '/';
    if (script && input.name[0] == '/' && *line->sysroot && path_lies_in(script, line->sysroot))
        path = arena_printf(arena, "%s%s", line->sysroot, path);
    if (script && !is_absolute &&
        !try_path(
            opening, input,
            arena_printf(arena, "%.*s%s", (int)(path_base_name(script) - script), script, path),
            file))
        return false;
    return try_path(opening, input, path, file) &&
           (is_absolute || (!script && input.kind == INPUT_PATH) || search(opening, input, file));
}

bool inputs_open(Arena *arena, const LinkLine *line, BuiltInFolders *built_in_folders,
                 void *context, Inputs *inputs, Diag *diag) {
    *inputs = (Inputs){.machine = line->machine};
    Opening opening = {arena,
                       diag,
                       line,
                       inputs,
                       .built_in_folders = line->ignores_built_in_folders ? NULL : built_in_folders,
                       .context = context};
    strings_add_array(arena, &opening.folders, line->folders.items, line->folders.count);
    vec_each (input, &line->inputs) {
        InputFile *file;
        if (!open_named(&opening, *input, NULL, &file))
            return false;
        vec_push(arena, &inputs->files, file);
    }
    return true;
}

static bool read_unit(Arena *arena, Inputs *inputs, Unit *unit, Diag *diag) {
    unit->name = unit_name(arena, unit);
    if (!elf_read(arena, unit->bytes, &unit->elf, diag))
        return unit->is_optional;
    bool is_library = unit->elf.header.e_type == ET_DYN;
    if (!is_library && unit->elf.header.e_type != ET_REL)
        return true;
    vec_push(arena, is_library ? &inputs->libraries : &inputs->units, unit);
    if (!is_library)
        vec_push(arena, &unit->file->units, unit);
    if (!elf_read_symbols(arena, &unit->elf,
                          elf_section_of_type(&unit->elf, is_library ? SHT_DYNSYM : SHT_SYMTAB),
                          &unit->symbols, diag))
        return false;
    vec_each (symbol, &unit->symbols)
        if (defines_type_info(symbol))
            vec_push(arena, &unit->type_info, symbol);
    return true;
}

bool inputs_read(Arena *arena, Inputs *inputs, bool (*matters)(const Unit *unit), Diag *diag) {
    vec_each (entry, &inputs->opened) {
        Unit *unit = *entry;
        // Notes an object from GCC's -flto. It has no type info from flang, but it may launch
        // kernels unseen. Only GNU's assembler keeps section names in a table of their own, so
        // other objects need no search.
        if (!inputs->lto_object && unit->names.of_sections.data != unit->names.of_symbols.data &&
            bytes_contain(unit->names.of_sections, ".gnu.lto_"))
            inputs->lto_object = unit_name(arena, unit);
        if (matters(unit) && !read_unit(arena, inputs, unit, diag))
            return fail_in(diag, unit->name);
    }
    return true;
}

void inputs_drop_edits(Inputs *inputs) {
    vec_each (unit, &inputs->units)
        (*unit)->edited = NULL;
    vec_each (unit, &inputs->bitcode_units)
        (*unit)->replacement = (Bytes){0};
}
