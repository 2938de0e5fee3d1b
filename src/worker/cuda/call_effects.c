// Each of the callee's outer areas has a meaning at this call: the caller's pointers that it
// stands for. Two may turn out to share a target. That needs no care, as the call is visited again
// until nothing changes, and then each read has seen each write.
#include "worker/cuda/call_effects.h"

typedef struct {
    Memory *caller;
    Facts *meanings; // by the area's number
    size_t count;    // a function that calls itself may gain more meanwhile; it is visited again
} Call;

static void translate(const Call *call, Facts *to, const Facts *from) {
    for (size_t i = 0, count = from->count; i < count && call->caller->steps_left >= 0; i++) {
        Fact fact = from->items[i];
        if (fact.target->kind == AREA_FOREIGN) {
            facts_add(call->caller, to, fact);
        } else if (fact.target->number < call->count) {
            vec_each (meant, &call->meanings[fact.target->number])
                facts_add(call->caller, to,
                          (Fact){fact.position, meant->target,
                                 position_moved(meant->offset, fact.offset)});
        }
    }
}

static void find_meaning(const Call *call, const Area *area, Facts *place, Facts *value) {
    place->count = value->count = 0;
    vec_each (holder, &call->meanings[area->holder->number])
        facts_add(call->caller, place,
                  (Fact){0, holder->target, position_moved(holder->offset, area->start)});
    memory_read(call->caller, value, place, area->size);
    vec_each (fact, value)
        facts_add(call->caller, &call->meanings[area->number],
                  (Fact){0, fact->target, fact->offset});
}

static void repeat_effects(const Call *call, const Area *area, Facts *value) {
    Memory *caller = call->caller;
    const Facts *meaning = &call->meanings[area->number];
    if (area->escapes.place)
        memory_escape(caller, meaning, area->escapes);
    if (area->contents_escape.place)
        memory_escape_contents(caller, meaning, area->contents_escape);
    if (area->observed.place)
        memory_observe(caller, meaning, area->observed);
    if (area->written_in) {
        value->count = 0;
        translate(call, value, &area->contents);
        memory_write(caller, meaning, value, area->written_in);
    }
    if (area->compared_in) {
        value->count = 0;
        translate(call, value, &area->compared_with);
        memory_compare(caller, meaning, value, area->compared_in);
    }
}

void call_effects_apply(Memory *caller, const Memory *callee, const Facts *returned,
                        const Facts *arguments, Facts *result) {
    SCOPED_ARENA(arena);
    Call call = {caller, arena_array(&arena, Facts, callee->outers.count), callee->outers.count};
    Facts place = {.scratch = &arena}, value = {.scratch = &arena};
    caller->steps_left -= (int64_t)call.count;
    for (size_t i = 0; i < call.count; i++) {
        const Area *area = callee->outers.items[i];
        call.meanings[i].scratch = &arena;
        if (area->holder)
            find_meaning(&call, area, &place, &value);
        else
            facts_add_all(caller, &call.meanings[i], &arguments[i], 0);
    }
    for (size_t i = 0; i < call.count; i++)
        repeat_effects(&call, callee->outers.items[i], &value);
    translate(&call, result, returned);
}
