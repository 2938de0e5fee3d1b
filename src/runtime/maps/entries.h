// A construct's list, as it is read and worked on.
#pragma once

#include "runtime/maps/lists.h"
#include "runtime/maps/records.h"

typedef struct Item Item;
struct Item {
    MapEntry entry;         // what libomptarget gets, unless the item is ours
    int32_t number;         // in the list as it was given; -1 if a mapper made it
    size_t group;           // the first item of its variable
    Range range;            // what it means, where flang's entry may be short
    Range if_exact;         // for a guess: what it means if it is not polymorphic; or empty
    Descriptor *descriptor; // whose data it is; or null
    Shape shape;
    bool is_root;
    bool is_deep;       // what it leads to goes with it
    bool is_holder;     // it is listed only for the sake of a component
    bool is_descriptor; // it is one, or a piece of one
    bool is_temporary;  // that descriptor is a procedure's own copy
    bool is_implied;    // a deep root in its group takes care of it
    bool is_lookup;     // it only asks for an address
    bool has_users_mapper;
    bool is_ours;
    char *on_device; // for its base, if it is ours

    // See item_recast.
    bool is_recast;
    char *given_base;
    int64_t given_type;
    const Item *attached; // the data, if it only links that to its descriptor
};

typedef LIST(Item) Items;

typedef struct {
    const char *start, *end;
} Text;

// What the launcher said of an entry (abi/map_labels.h).
typedef struct {
    bool is_there, is_described, is_exact, counts, had_mapper, is_whole, is_runtimes;
    uint64_t key;
} Label;

typedef struct {
    const Descriptor *descriptor;
    const MapEntry *entry;
    Text clause;
    const char *member; // the address of a component, if the clause names only that
    int64_t unit;       // the size that flang took for an element; 0 if that is not known
} SectionClues;

// In elements. It covers every reading of the entry.
typedef struct {
    int64_t first, end;
    size_t declared_size;
    bool is_ambiguous, may_be_exact;
} Section;

#pragma GCC visibility push(hidden)

// forms.c. A construct that is no kernel has version 0.
bool fatweld_rt_knows_form(const MapList *list, uint32_t kernel_version);
Text fatweld_rt_text_of_name(const char *name);
void fatweld_rt_recast_attachments(Items *items);
MapEntry fatweld_rt_entry_in_given_form(const Item *item);

// entries.c
// A quick look for a mapper, a label or a descriptor with a type, without which there is none.
bool fatweld_rt_may_have_root(const MapList *list);
void fatweld_rt_add_items(Items *items, const MapList *list);
// Returns whether any item is a root.
bool fatweld_rt_read_items(Items *items);
// The text of the clause, without its label.
Text fatweld_rt_clause_of(const char *name, Label *label);

// sections.c. False if the entry has no elements, or fits no type of the array's.
bool fatweld_rt_find_section(const SectionClues *clues, Section *section);

// mappers.c
// Whether flang made the entry's mapper. If so, `span` is about the size of the declared type. The
// descriptor may be null.
bool fatweld_rt_mapper_is_generated(const MapEntry *entry, const Descriptor *descriptor,
                                    size_t *span);
// Puts what its mapper lists in the place of each item that has one of the user's.
Items fatweld_rt_expand_mappers(const Items *items);

#pragma GCC visibility pop

static inline bool item_is_member(const Item *item) {
    return item->entry.type & MAP_MEMBER_OF;
}

// Has the runtime read the entry otherwise than libomptarget would get it.
static inline void item_recast(Item *item, char *base, int64_t type) {
    item->given_base = item->entry.base;
    item->given_type = item->entry.type;
    item->is_recast = true;
    item->entry.base = base;
    item->entry.type = type;
}

static inline Range item_given_range(const Item *item) {
    return range_at(item->entry.begin, (size_t)item->entry.size);
}

static inline const char *last_before(const char *start, const char *end, char wanted) {
    while (end > start) {
        end--;
        if (*end == wanted)
            break;
    }
    return end;
}

static inline bool text_is_unknown(Text text) {
    static const char unknown[] = "unknown";
    return text.end - text.start == sizeof unknown - 1 &&
           memcmp(text.start, unknown, sizeof unknown - 1) == 0;
}
