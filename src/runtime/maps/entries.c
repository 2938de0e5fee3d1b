// Reads a construct's list: which entries are roots, and what each of them means.
//
// A variable with a descriptor comes as a few entries for the descriptor, then one for its data.
// The descriptor tells the dynamic type. Any other variable is one entry, whose type is told by the
// launcher's label, or else hinted at by its mapper. Without either, the entry stays flang's.
#include "runtime/maps/entries.h"

enum {
    DESCRIPTOR_ENTRY_LIMIT = 2, // how far before its data's entry a descriptor's may be
};

void fatweld_rt_add_items(Items *items, const MapList *list) {
    list_reserve(items, (size_t)list->count);
    for (int32_t i = 0; i < list->count; i++)
        list_add(items, (Item){entry_at(list, i), .number = i});
}

static bool read_label(Text text, Label *label) {
    for (; text.end - text.start > LABEL_KEY_DIGITS; text.start++) {
        label->is_described |= *text.start == LABEL_DESCRIBED;
        label->is_exact |= *text.start == LABEL_EXACT;
        label->counts |= *text.start == LABEL_COUNTS;
        label->had_mapper |= *text.start == LABEL_MAPPER;
        label->is_whole |= *text.start == LABEL_WHOLE;
        label->is_runtimes |= *text.start == LABEL_RUNTIME;
    }
    for (const char *digit = text.start; digit < text.end; digit++)
        label->key = label->key << 4 | (uint64_t)(*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
    return text.end - text.start == LABEL_KEY_DIGITS;
}

Text fatweld_rt_clause_of(const char *name, Label *label) {
    *label = (Label){0};
    if (!name)
        return (Text){0};
    Text text = fatweld_rt_text_of_name(name);
    if (text.end > text.start && text.end[-1] == '}') {
        const char *open = last_before(text.start, text.end, '{');
        if (*open == '{' && read_label((Text){open + 1, text.end - 1}, label))
            label->is_there = true, text.end = open;
        else
            *label = (Label){0};
    }
    return text;
}

static const DerivedType *labelled_type(const Label *label, const char *name) {
    if (label->is_runtimes || !label->key)
        return (const DerivedType *)label->key;
    const Table *table = fatweld_rt_table_at(name);
    if (!table || table->version < 3)
        return NULL;
    for (const MapType *listed = table->map_types; listed < table->map_types_end; listed++)
        if (listed->key == label->key)
            return listed->type;
    return NULL;
}

// In C the base is a bare pointer, with nothing readable after it. So the base is read only if an
// earlier entry maps those bytes.
static bool maps_descriptor_of(const MapEntry *earlier, const MapEntry *data) {
    char *base = data->base;
    return (data->type & MAP_POINTER_AND_OBJECT) && data->name && earlier->name &&
           !(earlier->type & (MAP_POINTER_AND_OBJECT | MAP_LITERAL)) &&
           (earlier->begin == base || earlier->begin == base + sizeof(void *)) &&
           is_descriptor(base, (size_t)(earlier->begin + earlier->size - base));
}

// That entry has the text of the clause.
static Item *find_descriptor(Items *items, Item *item) {
    for (Item *earlier = item - 1;
         earlier >= items->items && earlier >= item - DESCRIPTOR_ENTRY_LIMIT; earlier--)
        if (maps_descriptor_of(&earlier->entry, &item->entry))
            return earlier;
    return NULL;
}

bool fatweld_rt_may_have_root(const MapList *list) {
    for (int32_t i = 0; i < list->count; i++) {
        MapEntry entry = entry_at(list, i);
        if (entry.mapper || (entry.type & MAP_ATTACH) || (entry.name && strchr(entry.name, '{')))
            return true;
        for (int32_t k = i - 1; k >= 0 && k >= i - DESCRIPTOR_ENTRY_LIMIT; k--) {
            MapEntry earlier = entry_at(list, k);
            if (maps_descriptor_of(&earlier, &entry) &&
                (((const Descriptor *)entry.base)->flags & FORTRAN_HAS_ADDENDUM))
                return true;
        }
    }
    return false;
}

static void note_descriptor(Items *items, Item *item) {
    const Descriptor *descriptor = item->descriptor;
    Range place = range_at(item->descriptor, descriptor_size(descriptor));
    for (Item *earlier = &items->items[item->group]; earlier < item; earlier++)
        if (range_contains(place, item_given_range(earlier)) && !earlier->is_deep) {
            earlier->is_descriptor = true;
            earlier->is_holder = !item_is_member(earlier);
            earlier->is_temporary = !descriptor->attribute;
        }
}

static Item *group_end(const Items *items, Item *item) {
    Item *end = item + 1;
    while (end < items->items + items->count && item_is_member(end))
        end++;
    return end;
}

// The address of a component of this object that a later entry of its group names; or null.
static const char *find_member(const Items *items, Item *item, Range object) {
    for (Item *later = item + 1, *end = group_end(items, item); later < end; later++)
        if (later->entry.begin >= object.begin && later->entry.begin < object.end)
            return later->entry.begin;
    return NULL;
}

static bool names_component(const Item *item) {
    Text clause = fatweld_rt_clause_of(item->entry.name, &(Label){0});
    return last_before(clause.start, clause.end, '%') != clause.start;
}

// flang also lists pieces of the object, and the allocatable components that the construct uses.
// Only a component's descriptor has the text of a clause; its first word and its data follow that.
static void make_deep(const Items *items, Item *item, const Item *with_clause) {
    item->is_root = item->is_deep = true;
    if (names_component(with_clause))
        return;
    bool is_named = false;
    for (Item *later = item + 1, *end = group_end(items, item); later < end; later++) {
        const MapEntry *entry = &later->entry;
        if (!(entry->type & MAP_POINTER_AND_OBJECT) &&
            (entry->begin != later[-1].entry.begin || entry->size != sizeof(void *)))
            is_named = names_component(later);
        later->is_implied = !is_named;
    }
}

// The smallest of the type and its ancestors that has room for the span.
static size_t size_among_ancestors(const DerivedType *type, size_t span) {
    while (type_parent(type) && type_parent(type)->size >= span)
        type = type_parent(type);
    return type->size;
}

// False if the mapper is the user's.
static bool find_unit(Item *item, const Label *label, int64_t *unit) {
    const Descriptor *descriptor = item->descriptor;
    const DerivedType *type = descriptor_type(descriptor);
    size_t span = 0;
    if (label->is_there) {
        const DerivedType *declared =
            label->is_exact || label->counts ? NULL : labelled_type(label, item->entry.name);
        *unit = label->is_exact ? descriptor->element_size
                : label->counts ? 1
                : declared      ? (int64_t)declared->size
                                : 0;
    } else if (item->entry.mapper && item->entry.size) {
        if (!fatweld_rt_mapper_is_generated(&item->entry, descriptor, &span))
            return false;
        *unit = type ? (int64_t)size_among_ancestors(type, span) : 0;
    }
    return true;
}

static void take_section(Item *item, const Section *section) {
    const Descriptor *descriptor = item->descriptor;
    item->range = (Range){descriptor->data + section->first * descriptor->element_size,
                          descriptor->data + section->end * descriptor->element_size};
    item->shape.grain = (uint32_t)descriptor->element_size;
    if (!descriptor_is_contiguous(descriptor)) {
        item->range = descriptor_span(descriptor);
        item->shape = (Shape){.strided = descriptor, .reason = REASON_GUESSED, .grain = 1};
    } else if (section->is_ambiguous) {
        item->shape.reason = REASON_GUESSED;
        item->if_exact = section->may_be_exact ? item_given_range(item) : item->if_exact;
    }
}

static void read_described(Items *items, Item *item, const Item *of_descriptor) {
    const Descriptor *descriptor = item->descriptor;
    const DerivedType *type = descriptor_type(descriptor);
    Label label, unused;
    fatweld_rt_clause_of(item->entry.name, &label);
    bool may_be_short = type || (!item->entry.size && (descriptor->flags & FORTRAN_HAS_ADDENDUM));
    if (!may_be_short && !label.is_there && !item->entry.mapper)
        return;
    SectionClues clues = {descriptor, &item->entry,
                          .clause = fatweld_rt_clause_of(of_descriptor->entry.name, &unused)};
    item->has_users_mapper = !find_unit(item, &label, &clues.unit);
    if (item->has_users_mapper)
        return;
    bool had_mapper = item->entry.mapper || label.had_mapper;
    if (!(item->entry.type & MAP_IMPLICIT) && text_is_unknown(clues.clause))
        clues.member = find_member(items, item, descriptor_span(descriptor));
    Section section;
    if (!fatweld_rt_find_section(&clues, &section)) {
        // A mapper has nothing to do here, and that of a type with no components divides by zero.
        item->entry.mapper = item->entry.size ? item->entry.mapper : NULL;
        return;
    }
    take_section(item, &section);
    bool has_parts = type && fatweld_rt_type_has_parts(type);
    item->is_root = has_parts || label.is_runtimes || range_is_empty(item->range) ||
                    !range_equals(item->range, item_given_range(item)) || section.is_ambiguous;
    item->is_holder = clues.member;
    item->is_lookup = range_is_empty(item->range);
    item->shape.type = type;
    item->shape.declared_size = had_mapper && !label.counts ? section.declared_size : 0;
    if (!item->is_root)
        item->entry.mapper = NULL; // it would make several entries for each element
    else if (has_parts && !item->is_holder)
        make_deep(items, item, of_descriptor);
}

// Only the components' entries say which ways the variable is copied.
static void take_whole(const Items *items, Item *item, const DerivedType *type) {
    int64_t ways = 0;
    for (Item *member = item + 1, *end = group_end(items, item); member < end; member++)
        ways |= member->entry.type & (MAP_TO | MAP_FROM);
    item_recast(item, item->entry.base, item->entry.type | ways);
    item->range = range_at(item->entry.base, type->size);
}

static void read_undescribed(Items *items, Item *item) {
    Label label = {0};
    size_t span;
    if (item->entry.size >= (int64_t)sizeof(Descriptor))
        fatweld_rt_clause_of(item->entry.name, &label);
    if (label.is_described)
        return;
    const DerivedType *type = label.is_there ? labelled_type(&label, item->entry.name) : NULL;
    bool is_first = item == &items->items[item->group];
    if (type && label.is_whole && is_first)
        take_whole(items, item, type);
    if (type && (is_first || !label.is_whole) && range_size(item->range) % type->size == 0) {
        item->shape = (Shape){type, .declared_size = label.had_mapper ? type->size : 0};
        make_deep(items, item, item);
    } else if (item->entry.mapper && items->items[item->group].has_users_mapper) {
        item->has_users_mapper = true; // a piece of that entry
    } else if (item->entry.mapper) {
        item->has_users_mapper = (item->entry.type & MAP_POINTER_AND_OBJECT) ||
                                 !fatweld_rt_mapper_is_generated(&item->entry, NULL, &span);
        item->shape.mapper = item->has_users_mapper ? NULL : item->entry.mapper;
        if (!item->has_users_mapper)
            make_deep(items, item, item);
    }
}

static void read_item(Items *items, Item *item) {
    const MapEntry *entry = &item->entry;
    if (entry->type & (MAP_LITERAL | MAP_PRIVATE | MAP_STRIDED))
        return;
    item->range = item_given_range(item);
    item->is_lookup |= !entry->size;
    if (entry->type & MAP_ATTACH) {
        item->range = range_at(entry->base, (size_t)entry->size);
        return;
    }
    const Item *of_descriptor = find_descriptor(items, item);
    if (of_descriptor) {
        item->descriptor = (Descriptor *)entry->base;
        note_descriptor(items, item);
    }
    bool may_be_root = item->number >= 0 && !item->is_implied && !item->has_users_mapper &&
                       (entry->size || !(entry->type & MAP_RETURN));
    if (may_be_root && of_descriptor)
        read_described(items, item, of_descriptor);
    else if (may_be_root && entry->size)
        read_undescribed(items, item);
    if (!item_is_member(item) && !item->is_root && group_end(items, item) > item + 1)
        item->is_holder =
            !entry->name || text_is_unknown(fatweld_rt_clause_of(entry->name, &(Label){0}));
}

bool fatweld_rt_read_items(Items *items) {
    bool has_root = false;
    size_t group = 0;
    fatweld_rt_recast_attachments(items);
    list_each (item, items) {
        item->group = group = item_is_member(item) ? group : (size_t)(item - items->items);
        read_item(items, item);
        has_root |= item->is_root;
    }
    return has_root;
}
