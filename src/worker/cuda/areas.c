// The operations of the points-to analysis on its model of memory: reading, writing, copying,
// comparing and letting escape. Each adds facts and never removes one. The limits below trade
// precision for a bound on the work. None makes an answer wrong: a position becomes any position,
// and what lies past the outer areas escapes.
#include "worker/cuda/areas.h"

#include "worker/core/ir.h"

enum {
    MAX_POSITIONS = 64, // of pointers to one target in one list
    MAX_HELD = 64,      // outer areas, under one holder
    MAX_OUTERS = 256,
    MAX_DEPTH = 8,
    MAX_SIZE_READ_BY_WORD = 256,
};

Area *memory_add_area(Memory *memory, AreaKind kind) {
    Area *area = arena_new(memory->arena, Area);
    Areas *list = kind == AREA_OUTER ? &memory->outers : &memory->locals;
    *area = (Area){kind, .number = list->count};
    vec_push(memory->arena, list, area);
    memory->has_changed = true;
    return area;
}

int64_t position_moved(int64_t position, int64_t distance) {
    int64_t sum;
    return position == ANYWHERE || distance == ANYWHERE ||
                   __builtin_add_overflow(position, distance, &sum)
               ? ANYWHERE
               : sum;
}

static bool spend(Memory *memory, size_t steps) {
    memory->steps_left -= (int64_t)steps;
    return memory->steps_left >= 0;
}

void facts_add(Memory *memory, Facts *facts, Fact fact) {
    if (!spend(memory, 1 + facts->count))
        return;
    size_t positions = 0;
    vec_each (known, facts) {
        positions += known->target == fact.target;
        if (known->target != fact.target || known->position != fact.position)
            continue;
        // Two offsets become any offset, or a loop over an array would never settle.
        if (known->offset != fact.offset && known->offset != ANYWHERE) {
            known->offset = ANYWHERE;
            memory->has_changed |= !facts->scratch;
        }
        return;
    }
    // Many positions become any position. Otherwise, copies back and forth between two arrays would
    // move a pointer further each time, and never settle.
    if (positions >= MAX_POSITIONS && fact.position != ANYWHERE) {
        facts_add(memory, facts, (Fact){ANYWHERE, fact.target, fact.offset});
        return;
    }
    vec_push(facts->scratch ? facts->scratch : memory->arena, facts, fact);
    memory->has_changed |= !facts->scratch;
}

void facts_add_foreign(Memory *memory, Facts *facts, int64_t size) {
    facts_add(memory, facts, (Fact){size > POINTER_SIZE ? ANYWHERE : 0, memory->foreign, ANYWHERE});
}

// The loops in this file go by index, because the list that they read may be the one that grows.
void facts_add_all(Memory *memory, Facts *to, const Facts *from, int64_t distance) {
    for (size_t i = 0, count = from->count; i < count && memory->steps_left >= 0; i++) {
        Fact fact = from->items[i];
        fact.position = position_moved(fact.position, distance);
        facts_add(memory, to, fact);
    }
}

void facts_add_range(Memory *memory, Facts *to, const Facts *from, int64_t start, int64_t size) {
    for (size_t i = 0, count = from->count; i < count && spend(memory, 1); i++) {
        Fact fact = from->items[i];
        int64_t at = start == ANYWHERE ? ANYWHERE : position_moved(fact.position, -start);
        if (at != ANYWHERE && (at >= size || at <= -POINTER_SIZE))
            continue;
        bool is_whole = at != ANYWHERE && at >= 0 && size - at >= POINTER_SIZE;
        fact.position = is_whole ? at : size <= POINTER_SIZE ? 0 : ANYWHERE;
        facts_add(memory, to, fact);
    }
}

// The first cause is the one that is reported.
static void blame(Memory *memory, Cause *known, Cause cause) {
    memory->has_changed |= !known->place;
    *known = known->place ? *known : cause;
}

static Area *held_by(Memory *memory, Area *holder, int64_t start, int64_t size) {
    size = start == ANYWHERE ? POINTER_SIZE : size;
    spend(memory, holder->held.count);
    vec_each (held, &holder->held)
        if ((*held)->start == start && (*held)->size == size)
            return *held;
    if (holder->held.count == MAX_HELD || holder->depth == MAX_DEPTH ||
        memory->outers.count >= MAX_OUTERS) {
        blame(memory, &holder->contents_escape,
              (Cause){memory->name, "reaches it among more pointers than can be followed", ""});
        return memory->foreign;
    }
    Area *held = memory_add_area(memory, AREA_OUTER);
    held->holder = holder;
    held->start = start;
    held->size = size;
    held->depth = holder->depth + 1;
    vec_push(memory->arena, &holder->held, held);
    return held;
}

// Reads from a caller's memory. Any word there may be a pointer, so each leads to an outer area
// of its own. What this function stored there is added when a caller repeats its effects.
static void read_outer(Memory *memory, Facts *to, Fact place, int64_t size) {
    if (place.offset == ANYWHERE || size > MAX_SIZE_READ_BY_WORD) {
        facts_add(memory, to,
                  (Fact){size > POINTER_SIZE ? ANYWHERE : 0,
                         held_by(memory, place.target, place.offset, size), 0});
        return;
    }
    for (int64_t at = 0; at < size; at += POINTER_SIZE) {
        Area *held = held_by(memory, place.target, position_moved(place.offset, at),
                             size - at < POINTER_SIZE ? size - at : POINTER_SIZE);
        facts_add(memory, to, (Fact){at, held, 0});
    }
}

void memory_read(Memory *memory, Facts *to, const Facts *address, int64_t size) {
    for (size_t i = 0; i < address->count && spend(memory, 1); i++) {
        Fact place = address->items[i];
        if (place.target->kind == AREA_FOREIGN)
            facts_add_foreign(memory, to, size);
        else if (place.target->kind == AREA_OUTER)
            read_outer(memory, to, place, size);
        else
            facts_add_range(memory, to, &place.target->contents, place.offset, size);
    }
}

static void escape_area(Memory *memory, Area *area, Cause cause) {
    if (area->kind == AREA_LOCAL && !area->escapes.place)
        facts_add_foreign(memory, &area->contents, ANY_SIZE);
    if (area->kind != AREA_FOREIGN)
        blame(memory, &area->escapes, cause);
}

void memory_escape(Memory *memory, const Facts *pointers, Cause cause) {
    for (size_t i = 0; i < pointers->count && spend(memory, 1); i++)
        escape_area(memory, pointers->items[i].target, cause);
}

void memory_escape_contents(Memory *memory, const Facts *pointers, Cause cause) {
    for (size_t i = 0; i < pointers->count && spend(memory, 1); i++) {
        Area *area = pointers->items[i].target;
        if (area->kind == AREA_OUTER)
            blame(memory, &area->contents_escape, cause);
        else
            memory_escape(memory, &area->contents, cause);
    }
}

void memory_spread_escapes(Memory *memory) {
    vec_each (local, &memory->locals)
        if ((*local)->escapes.place)
            memory_escape(memory, &(*local)->contents, (*local)->escapes);
}

void memory_observe(Memory *memory, const Facts *pointers, Cause cause) {
    for (size_t i = 0; i < pointers->count && spend(memory, 1); i++)
        if (pointers->items[i].target->kind != AREA_FOREIGN)
            blame(memory, &pointers->items[i].target->observed, cause);
}

// Callers know nothing of this function's locals, so to them one is foreign.
void memory_hand_out(Memory *memory, Facts *to, const Facts *value, int64_t distance) {
    for (size_t i = 0, count = value->count; i < count && memory->steps_left >= 0; i++) {
        Fact fact = value->items[i];
        if (fact.target->kind == AREA_LOCAL) {
            escape_area(memory, fact.target,
                        (Cause){memory->name, "hands its caller a variable that holds it", ""});
            fact.target = memory->foreign;
        }
        fact.position = position_moved(fact.position, distance);
        facts_add(memory, to, fact);
    }
}

void memory_write(Memory *memory, const Facts *address, const Facts *value, const char *writer) {
    for (size_t i = 0; i < address->count && spend(memory, 1); i++) {
        Fact place = address->items[i];
        Area *area = place.target;
        if (area->kind == AREA_FOREIGN) {
            memory_escape(
                memory, value,
                (Cause){writer, "stores its address outside the thread's own variables", ""});
            continue;
        }
        memory->has_changed |= !area->written_in;
        area->written_in = area->written_in ? area->written_in : writer;
        if (area->kind == AREA_OUTER)
            memory_hand_out(memory, &area->contents, value, place.offset);
        else
            facts_add_all(memory, &area->contents, value, place.offset);
    }
}

static bool may_overlap(Fact one, Fact other, int64_t size) {
    int64_t gap = other.offset == ANYWHERE ? ANYWHERE : position_moved(one.offset, -other.offset);
    return one.target == other.target && one.target->kind == AREA_LOCAL && gap != 0 &&
           gap > -size && gap < size;
}

// A copy within one array would move its pointers a little further on each visit. So its source is
// at once taken to be anywhere in the array.
void memory_copy(Memory *memory, const Facts *to, const Facts *from, int64_t size, Facts *transit) {
    for (size_t i = 0; i < from->count; i++) {
        Fact source = from->items[i];
        for (size_t j = 0; j < to->count && spend(memory, 1); j++)
            source.offset = may_overlap(source, to->items[j], size) ? ANYWHERE : source.offset;
        memory_read(memory, transit, &(Facts){.items = &source, .count = 1}, size);
    }
    memory_write(memory, to, transit, memory->name);
}

// A test for null, or between places in one parameter, comes out the same wherever that lies.
// Only a caller can tell whether two outer areas are one.
void memory_compare(Memory *memory, const Facts *left, const Facts *right, const char *place) {
    for (size_t i = 0; i < left->count; i++)
        for (size_t j = 0; j < right->count && spend(memory, 1); j++) {
            Fact pair[] = {left->items[i], right->items[j]};
            Area *one = pair[0].target, *other = pair[1].target;
            if (one->kind == AREA_OUTER && other->kind == AREA_OUTER) {
                facts_add(memory, &one->compared_with, (Fact){0, other, 0});
                one->compared_in = one->compared_in ? one->compared_in : place;
            } else if (one != other) {
                memory_observe(memory, &(Facts){.items = pair, .count = COUNT_OF(pair)},
                               (Cause){place, "compares its address with another", ""});
            }
        }
}
