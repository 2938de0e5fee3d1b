// Layout goes through the linker script fragments in ldscripts/, which only GNU ld and lld accept.
// One gathers type info by section name. The other puts very large device code last, out of the way
// of host code. gold and mold get an option that comes close, or a warning.
#include "link/layout.h"

#include "base/file.h"
#include "base/process.h"
#include "elf/linked.h"
#include "format/fatbin.h"
#include "format/offload.h"

#include <fnmatch.h>
#include <string.h>

// Host code reaches 2 GiB. With this much device code in the middle, little of that is left.
#define LARGE_DEVICE_CODE ((uint64_t)3 << 29)

static bool takes_fragments(Linker *linker) {
    return linker_kind(linker) == LINKER_BFD || linker_kind(linker) == LINKER_LLD;
}

static void add_fragment(Arena *arena, const char *name, Strings *args) {
    strings_add(arena, args, "-T",
                process_own_file(arena, arena_printf(arena, "share/fatweld/ldscripts/%s", name)));
}

bool layout_can_gather_type_info(Linker *linker) {
    // The user's layout may have no .data to insert after.
    return !linker->line->has_own_layout && !linker->inputs->has_own_layout &&
           takes_fragments(linker);
}

bool layout_gathers_section(const char *name) {
    const char *symbol = text_after(name, ".rodata.");
    symbol = symbol ? symbol : text_after(name, ".data.rel.ro.");
    return symbol && (text_starts_with(symbol, "_QM") || text_starts_with(symbol, "_QF")) &&
           strstr(symbol, "EX");
}

void layout_gather_type_info(Arena *arena, LinkerRun *run) {
    add_fragment(arena, "type-info.ld", &run->before);
    // lld refuses to insert after a section that no input has.
    object_retain_section(
        run->closing_object,
        object_add_section(run->closing_object, ".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 1));
}

// Whether a script's pattern matches the file, but would not match a copy of it in another folder.
// A pattern for an archive may go on with :MEMBER.
static bool misses_copy(const char *word, const char *path) {
    SCOPED_ARENA(arena);
    const char *pattern = arena_strndup(&arena, word, strcspn(word, ":"));
    return fnmatch(pattern, path, 0) == 0 &&
           fnmatch(pattern, arena_printf(&arena, "/copy/%s", path_base_name(path)), 0) != 0;
}

const char *layout_obstacle(Arena *arena, const Inputs *inputs, const Units *taken) {
    if (!inputs->has_own_layout)
        return NULL;
    vec_each (unit, taken) {
        const char *path = (*unit)->file->path;
        if (!(*unit)->type_info.count && !(*unit)->may_have_device_code)
            continue;
        vec_each (script, &inputs->scripts)
            vec_each (word, &(*script)->script.other_words)
                if (misses_copy(*word, path))
                    return arena_printf(arena,
                                        "%s picks out %s by its path, and would miss fatweld's "
                                        "copy; write *%s",
                                        (*script)->path, path, path_base_name(path));
    }
    return NULL;
}

static uint64_t device_code_size(const Units *units) {
    uint64_t size = 0;
    vec_each (unit, units)
        vec_each (section, &(*unit)->elf.sections)
            if ((*unit)->may_have_device_code && linked_is_loaded(section) &&
                linked_is_device_section(section))
                size += section->bytes.size;
    return size;
}

void layout_place_large_device_code(Linker *linker) {
    if (device_code_size(&linker->inputs->units) < LARGE_DEVICE_CODE)
        return;
    LinkerKind kind = linker_kind(linker);
    if (takes_fragments(linker)) {
        add_fragment(linker->arena, "device-code-last.ld", &linker->layout_args);
    } else if (kind == LINKER_MOLD) {
        vec_push(linker->arena, &linker->layout_args,
                 "--section-order=EHDR PHDR RODATA TEXT DATA BSS " FATBIN_SECTION
                 " " FATBIN_RELOCATABLE_SECTION " " OFFLOAD_SECTION);
        warn(linker->diag,
             "%s: its device code is so large that it must go last, for which mold gives up RELRO; "
             "set FATWELD_LD to bfd or lld to keep that",
             linker->line->output);
    } else if (kind == LINKER_GOLD && (linker->line->is_pie || linker->line->is_shared)) {
        // gold then puts it before all host code, which serves as well where addresses are
        // relative.
        vec_push(linker->arena, &linker->layout_args,
                 "--section-start=" FATBIN_SECTION "=0x100000");
    } else {
        warn(linker->diag,
             "%s: its device code may push host data out of reach, and %s cannot place it last%s; "
             "set FATWELD_LD to bfd, lld or mold",
             linker->line->output, linker->path, kind == LINKER_GOLD ? " without -pie" : "");
    }
}
