// Takes flang's names apart into scopes, infix and rest, and builds and recognises fatweld's own:
// slots, pins, marks and translators. A link asks about every symbol that it sees, so the tests
// that reject a name are kept cheap.
#include "typeinfo/names.h"

#include "base/file.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define SLOT_INFIX "Xhostaddr"
#define PIN_SUFFIX "Xdevaddr"
#define TRANSLATOR_PREFIX "__fatweld_callee_"
#define HEX_DIGITS "0123456789abcdef"

typedef struct {
    Bytes scopes, infix;
    const char *rest;
} NameParts;

// A link asks about every symbol, and strspn would be a twentieth of its time.
static bool is_lower_case(char c) {
    return c >= 'a' && c <= 'z';
}

static bool is_in_scope_name(char c) {
    return is_lower_case(c) || (c >= '0' && c <= '9') || c == '_' || c == '$' || c == 'M' ||
           c == 'S' || c == 'F' || c == 'B';
}

// Users' names are lower case, so the first capital E ends the scopes.
static bool split(const char *symbol, NameParts *parts) {
    if (symbol[0] != '_' || symbol[1] != 'Q')
        return false;
    const char *scopes = symbol + 2, *end = scopes;
    while (is_in_scope_name(*end))
        end++;
    if (end[0] != 'E' || (end[1] != 'X' && end[1] != '.'))
        return false;
    const char *infix = end + 2;
    size_t length = 0;
    while (is_lower_case(infix[length]))
        length++;
    if (!length || infix[length] != end[1] || !infix[length + 1])
        return false;
    *parts = (NameParts){.scopes = {(const uint8_t *)scopes, (size_t)(end - scopes)},
                         .infix = {(const uint8_t *)infix, length},
                         .rest = infix + length + 1};
    return true;
}

// What follows the tag of the first slot suffix in the text, or null if there is none.
static const char *after_slot_tag(const char *text) {
    const char *suffix = strstr(text, SLOT_INFIX);
    const char *tag = suffix ? suffix + strlen(SLOT_INFIX) : NULL;
    return tag ? tag + strspn(tag, HEX_DIGITS) : NULL;
}

// A flang that makes slots itself gives each a companion on the host, where cudart puts its
// address.
static bool is_slot_or_companion(const char *text) {
    static const char *const endings[] = {"", ".managed.ptr", "XmanagedXptr"};
    const char *ending = after_slot_tag(text);
    return ending && text_is_one_of(ending, endings);
}

// Where a slot's suffix starts, or null.
static const char *find_slot_suffix(const char *text) {
    const char *ending = after_slot_tag(text);
    return ending && !*ending ? strstr(text, SLOT_INFIX) : NULL;
}

TypeInfoKind type_info_kind(const char *symbol) {
    NameParts parts;
    if (!split(symbol, &parts))
        return TYPE_INFO_NONE;
    if (bytes_equal(parts.infix, "dt"))
        return is_slot_or_companion(parts.rest) ? TYPE_INFO_NONE : TYPE_INFO_DESCRIPTOR;
    if (bytes_equal(parts.infix, "v"))
        return TYPE_INFO_BINDINGS;
    if (bytes_equal(parts.infix, "s"))
        return TYPE_INFO_SPECIAL_BINDINGS;
    if (bytes_equal(parts.infix, "p"))
        return TYPE_INFO_PROCEDURE_POINTERS;
    return TYPE_INFO_OTHER;
}

bool may_name_descriptor(Bytes bytes) {
    return bytes_contain(bytes, "EXdtX") || bytes_contain(bytes, "E.dt.");
}

bool may_name_type_info(Bytes bytes) {
    return bytes_contain(bytes, "_Q") && (bytes_contain(bytes, "EX") || bytes_contain(bytes, "E."));
}

const char *portable_name(Arena *arena, const char *symbol) {
    return strpbrk(symbol, ".-")
               ? text_replace(arena, text_replace(arena, symbol, ".", "X"), "-", "$")
               : symbol;
}

bool type_is_built_in(const char *symbol) {
    return text_starts_with(symbol, "_QM__fortran_");
}

const char *fortran_type_name(Arena *arena, const char *descriptor) {
    NameParts parts;
    if (!split(descriptor, &parts))
        return descriptor;
    Strings path = strings_split(arena, bytes_to_string(arena, parts.scopes), "MSFB");
    Strings name_and_kinds = strings_split(arena, parts.rest, "X.");
    if (!name_and_kinds.count)
        return descriptor;
    vec_push(arena, &path, name_and_kinds.items[0]);
    Strings kinds = {.items = name_and_kinds.items + 1, .count = name_and_kinds.count - 1};
    const char *name = strings_join(arena, &path, "::");
    return kinds.count ? arena_printf(arena, "%s(%s)", name, strings_join(arena, &kinds, ","))
                       : name;
}

const char *fortran_procedure_name(Arena *arena, const char *symbol) {
    if (text_equal(symbol, "_QQmain"))
        return "the main program";
    if (!text_starts_with(symbol, "_Q")) // an external procedure's symbol ends with an underscore
        return arena_strndup(arena, symbol,
                             strlen(symbol) - (*symbol != '_' && text_ends_with(symbol, "_")));
    Strings scopes = strings_split(arena, symbol + strlen("_Q"), "MSFP");
    return strings_join(arena, &scopes, "::");
}

// The names of users' things are in lower case. Each kind parameter follows a K, or a KN.
const char *descriptor_of_type(Arena *arena, const char *type) {
    const char *letter = strrchr(type, 'T');
    if (!letter)
        return type;
    const char *name = text_replace(arena, text_replace(arena, letter + 1, "KN", "X$"), "K", "X");
    return arena_printf(arena, "%.*sEXdtX%s", (int)(letter - type), type, name);
}

const char *slot_name(Arena *arena, const char *symbol, const char *unit_tag) {
    return arena_printf(arena, "%s" SLOT_INFIX "%s", portable_name(arena, symbol), unit_tag);
}

const char *slot_target(Arena *arena, const char *name) {
    if (type_info_kind(name) != TYPE_INFO_NONE) // a type or a component may be called hostaddr
        return NULL;
    NameParts parts;
    const char *suffix = find_slot_suffix(split(name, &parts) ? parts.rest : name);
    return suffix ? arena_strndup(arena, name, (size_t)(suffix - name)) : NULL;
}

const char *pin_name(Arena *arena, const char *procedure) {
    return arena_printf(arena, "%s" PIN_SUFFIX, procedure);
}

bool may_name_pin(Bytes bytes) {
    return bytes_contain(bytes, PIN_SUFFIX);
}

const char *pin_target(Arena *arena, const char *name) {
    return text_ends_with(name, PIN_SUFFIX) && type_info_kind(name) == TYPE_INFO_NONE
               ? arena_strndup(arena, name, strlen(name) - strlen(PIN_SUFFIX))
               : NULL;
}

const char *call_mark_name(Arena *arena, size_t number, const char *binding) {
    return arena_printf(arena, CALL_MARK_PREFIX "%zu_%s", number, binding);
}

const char *pointer_mark_name(Arena *arena, const char *procedure) {
    return arena_printf(arena, "__fatweld_points_at_%s", procedure);
}

const char *unpinned_mark_name(Arena *arena, const char *procedure) {
    return arena_printf(arena, UNPINNED_MARK_PREFIX "%s", procedure);
}

const char *translator_name(Arena *arena, unsigned binding) {
    return arena_printf(arena, TRANSLATOR_PREFIX "%u", binding);
}

bool translator_binding(const char *name, unsigned *binding) {
    const char *number = text_after(name, TRANSLATOR_PREFIX);
    return number && text_to_unsigned(number, binding);
}

// Leaves out what compilers derive from a source file's path or inode.
static Bytes stable_part(const char *symbol) {
    if (text_starts_with(symbol, "_QQ")) // literals, among them the path itself
        return (Bytes){0};
    const char *ids = text_after(symbol, "__omp_offloading_");
    if (ids) {
        ids += strspn(ids, HEX_DIGITS);
        ids += *ids == '_';
        symbol = ids + strspn(ids, HEX_DIGITS);
    }
    const char *path_hash = strstr(symbol, "__intern__");
    if (!path_hash)
        path_hash = strstr(symbol, "__static__");
    return (Bytes){(const uint8_t *)symbol,
                   path_hash ? (size_t)(path_hash - symbol) : strlen(symbol)};
}

const char *unit_tag(Arena *arena, const Strings *symbols, const char *output_name) {
    SCOPED_ARENA(temporary);
    Strings names = {0};
    vec_each (symbol, symbols) {
        Bytes part = stable_part(*symbol);
        if (part.size)
            vec_push(&temporary, &names, bytes_to_string(&temporary, part));
    }
    strings_sort(&names);
    vec_push(&temporary, &names, path_base_name(output_name));
    const char *text = strings_join(&temporary, &names, "\n");
    return arena_printf(arena, "%016" PRIx64, (uint64_t)XXH3_64bits(text, strlen(text)));
}
