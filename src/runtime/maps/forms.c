// The forms of map lists. Units of several compilers may be in one program, so each list tells its
// own. The rest of the runtime knows only flang 22's:
//
//                        flang 22                        flang 23, and clang
//   A name               ;FILE;TEXT;LINE;COLUMN;;        ;TEXT;FILE;LINE;COLUMN;;
//   A descriptor's data  a member, POINTER_AND_OBJECT,   stands alone, with its variable's base,
//                        whose base is the descriptor    and an ATTACH entry links the two
//
// flang 23's entries are recast as 22's, and libomptarget gets them back as they were given.
#include "runtime/maps/entries.h"

enum {
    NEWEST_KERNEL_VERSION = 5,
    LAST_KNOWN_BIT = 0x8000, // flang 23's, for a pointer whose target is absent
};

bool fatweld_rt_knows_form(const MapList *list, uint32_t kernel_version) {
    const int64_t known = (2 * LAST_KNOWN_BIT - 1) | MAP_STRIDED | MAP_MEMBER_OF;
    for (int32_t i = 0; i < list->count; i++)
        if (list->types[i] & ~known)
            return false;
    return kernel_version <= NEWEST_KERNEL_VERSION;
}

// Outside its brackets a designator has no dot or slash, and the name of a file does.
static bool is_file_name(Text text) {
    int depth = 0;
    for (const char *at = text.start; at < text.end; at++) {
        depth += (*at == '(') - (*at == ')');
        if (!depth && (*at == '.' || *at == '/'))
            return true;
    }
    return false;
}

// The name is read from its ends, since the file's may hold anything.
Text fatweld_rt_text_of_name(const char *name) {
    const char *end = name + strlen(name);
    for (int semicolons = 4; semicolons; semicolons--)
        end = last_before(name, end, ';');
    Text last = {end > name ? last_before(name, end, ';') + 1 : end, end};
    if (!is_file_name(last))
        return last;
    Text first = {name + (*name == ';'), name + (*name == ';')};
    while (first.end < end && *first.end != ';')
        first.end++;
    return is_file_name(first) ? last : first;
}

static bool is_data_for(const Item *item, const MapEntry *link) {
    const MapEntry *before = &item[-1].entry;
    return !(item->entry.type & (MAP_MEMBER_OF | MAP_POINTER_AND_OBJECT | MAP_ATTACH |
                                 MAP_PARAMETER | MAP_LITERAL | MAP_PRIVATE)) &&
           item_is_member(item - 1) && !item[-1].is_recast && before->begin == link->base &&
           before->base == item->entry.base && (before->size == link->size || !before->size);
}

// In C, what is attached is a bare pointer.
void fatweld_rt_recast_attachments(Items *items) {
    list_each (link, items) {
        if (!(link->entry.type & MAP_ATTACH) || link->entry.size < (int64_t)sizeof(Descriptor))
            continue;
        for (Item *data = items->items + 1; data < items->items + items->count; data++)
            if (is_data_for(data, &link->entry)) {
                item_recast(data, link->entry.base,
                            data->entry.type | MAP_POINTER_AND_OBJECT | MAP_MEMBER_OF);
                item_recast(link, NULL, MAP_LITERAL);
                link->attached = data;
                break;
            }
    }
}

MapEntry fatweld_rt_entry_in_given_form(const Item *item) {
    MapEntry entry = item->entry;
    if (item->is_recast && !(item->attached && item->attached->is_ours)) {
        entry.base = item->given_base;
        entry.type = item->given_type;
    }
    return entry;
}
