// Works out which elements of an array an entry means.
//
// flang multiplies both the section's offset and its length by the size of the declared type. The
// launcher's label or the mapper tells that size. Otherwise the declared type is the dynamic type
// or one of its ancestors, and bounds that the clause has as numbers rule some of those out. If
// several readings are left, the answer covers them all.
#include "runtime/maps/entries.h"

enum {
    UNKNOWN = -1,
};

// What the clause says. Each is UNKNOWN where it depends on a variable.
typedef struct {
    int64_t first, count;
} Written;

// Takes the text up to a separator that is outside all brackets.
static Text take(Text *rest, char separator) {
    Text part = {rest->start, rest->start};
    for (int depth = 0; part.end < rest->end && (depth || *part.end != separator); part.end++)
        depth += (*part.end == '(' || *part.end == '[') - (*part.end == ')' || *part.end == ']');
    rest->start = part.end + (part.end < rest->end);
    return part;
}

// Empty if the clause names a whole array.
static Text subscripts_in(Text clause) {
    if (clause.start == clause.end || clause.end[-1] != ')')
        return (Text){0};
    const char *open = clause.end - 1;
    for (int depth = 1; depth && open > clause.start;) {
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    return (Text){open + 1, clause.end - 1};
}

// Leaves the value alone if the bound is left out. False if it is more than a number and its kind.
static bool read_bound(Text text, int64_t *value) {
    int64_t number = 0, sign = 1;
    bool has_digits = false, is_kind = false;
    for (const char *at = text.start; at < text.end; at++) {
        bool is_digit = *at >= '0' && *at <= '9';
        if (is_digit && !is_kind && number < INT32_MAX)
            number = number * 10 + (*at - '0');
        else if (*at == '-' && !has_digits)
            sign = -sign;
        else if (*at == '_' && has_digits)
            is_kind = true;
        else if (*at != ' ' && !(is_digit && is_kind))
            return false;
        has_digits |= is_digit;
    }
    *value = has_digits ? sign * number : *value;
    return true;
}

static Written read_subscripts(Text subscripts, const Descriptor *descriptor) {
    bool knows_first = true, knows_count = true;
    int64_t first = 0, count = 1, step = 1;
    for (unsigned i = 0; i < descriptor->rank; i++) {
        const Dimension *dimension = &descriptor->dimensions[i];
        int64_t lower = dimension->lower, upper = lower + dimension->extent - 1;
        Text subscript = take(&subscripts, ','), lower_text = take(&subscript, ':');
        bool is_range = lower_text.end < subscript.end,
             knows_lower = read_bound(lower_text, &lower);
        knows_first &= knows_lower;
        knows_count &= !is_range || (knows_lower && read_bound(take(&subscript, ':'), &upper));
        first += (lower - dimension->lower) * step;
        count *= !is_range ? 1 : upper >= lower ? upper - lower + 1 : 0;
        step *= dimension->extent;
    }
    return (Written){knows_first ? first : UNKNOWN, knows_count ? count : UNKNOWN};
}

static Written what_is_written(const SectionClues *clues) {
    const Descriptor *descriptor = clues->descriptor;
    Text subscripts = subscripts_in(clues->clause);
    if (descriptor->rank && (clues->member || (clues->unit && clues->entry->size)))
        return (Written){UNKNOWN, UNKNOWN};
    return descriptor->rank && subscripts.start ? read_subscripts(subscripts, descriptor)
                                                : (Written){0, descriptor_count(descriptor)};
}

// Widens the section to take in the entry as elements of this size, if it can mean those.
static void add_reading(const SectionClues *clues, Written written, int64_t unit,
                        Section *section) {
    const Descriptor *descriptor = clues->descriptor;
    int64_t offset = clues->entry->begin - descriptor->data, size = clues->entry->size;
    if (!unit || offset % unit || size % unit)
        return;
    int64_t first = offset / unit, end = first + size / unit;
    if (first < 0 || end > descriptor_count(descriptor) ||
        (written.count != UNKNOWN && end - first != written.count))
        return;
    if (clues->member && descriptor_is_contiguous(descriptor)) {
        int64_t holder = (clues->member - descriptor->data) / descriptor->element_size;
        if (holder < first || holder >= end)
            return;
    }
    if (!section->end)
        *section = (Section){first, end, .declared_size = (size_t)unit};
    section->is_ambiguous |= first != section->first || end != section->end;
    section->may_be_exact |= unit == descriptor->element_size;
    section->first = first < section->first ? first : section->first;
    section->end = end > section->end ? end : section->end;
}

static void try_ancestors(const SectionClues *clues, Written written, Section *section) {
    for (const DerivedType *type = descriptor_type(clues->descriptor); type;
         type = type_parent(type))
        add_reading(clues, written, (int64_t)type->size, section);
}

// A size of 0 is class(*), a type with no components, or simply a section with no elements.
static bool find_without_size(const SectionClues *clues, Written written, Section *section) {
    const Descriptor *descriptor = clues->descriptor;
    int64_t count = descriptor_count(descriptor);
    bool is_whole = written.first == 0 && written.count == count;
    if (!written.count || (clues->unit && !is_whole) || clues->entry->begin != descriptor->data)
        return false;
    if (clues->member && descriptor->rank && descriptor->element_size)
        written = (Written){(clues->member - descriptor->data) / descriptor->element_size, 1};
    if (written.first != UNKNOWN && written.count != UNKNOWN) {
        *section = (Section){written.first, .end = written.first + written.count};
        return section->first >= 0 && section->end <= count;
    }
    *section = (Section){0, count, .is_ambiguous = true};
    return true;
}

bool fatweld_rt_find_section(const SectionClues *clues, Section *section) {
    *section = (Section){0};
    if (!descriptor_count(clues->descriptor))
        return false;
    Written written = what_is_written(clues);
    if (!clues->entry->size)
        return find_without_size(clues, written, section);
    add_reading(clues, written, clues->unit, section);
    // A clause that names a component of an array's element mostly names one element.
    if (!section->end && clues->member)
        try_ancestors(clues, (Written){UNKNOWN, 1}, section);
    if (!section->end)
        try_ancestors(clues, written, section);
    return section->end;
}
