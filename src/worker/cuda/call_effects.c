// Each of the callee's outer regions has a meaning at this call: the caller's pointers that it
// stands for. Two may turn out to share a target. That needs no care, as the call is visited again
// until nothing changes, and then each read has seen each write.
#include "worker/cuda/call_effects.h"

typedef struct {
    Memory *caller;
    Facts *meanings; // by the region's number
    size_t count;    // a function that calls itself may gain more meanwhile; it is visited again
} Call;

static void translate(const Call *call, Facts *to, const Facts *from) {
    for (size_t i = 0, count = from->count; i < count && call->caller->steps_left >= 0; i++) {
        Fact fact = from->items[i];
        if (fact.target->kind == REGION_FOREIGN) {
            facts_add(call->caller, to, fact);
        } else if (fact.target->number < call->count) {
            vec_each (meant, &call->meanings[fact.target->number])
                facts_add(call->caller, to,
                          (Fact){fact.position, meant->target,
                                 position_moved(meant->offset, fact.offset)});
        }
    }
}

static void find_meaning(const Call *call, const Region *region, Facts *place, Facts *value) {
    place->count = value->count = 0;
    vec_each (holder, &call->meanings[region->holder->number])
        facts_add(call->caller, place,
                  (Fact){0, holder->target, position_moved(holder->offset, region->start)});
    memory_read(call->caller, value, place, region->size);
    vec_each (fact, value)
        facts_add(call->caller, &call->meanings[region->number],
                  (Fact){0, fact->target, fact->offset});
}

static void repeat_effects(const Call *call, const Region *region, Facts *value) {
    Memory *caller = call->caller;
    const Facts *meaning = &call->meanings[region->number];
    if (region->escapes.place)
        memory_escape(caller, meaning, region->escapes);
    if (region->contents_escape.place)
        memory_escape_contents(caller, meaning, region->contents_escape);
    if (region->observed.place)
        memory_observe(caller, meaning, region->observed);
    if (region->written_in) {
        value->count = 0;
        translate(call, value, &region->contents);
        memory_write(caller, meaning, value, region->written_in);
    }
    if (region->compared_in) {
        value->count = 0;
        translate(call, value, &region->compared_with);
        memory_compare(caller, meaning, value, region->compared_in);
    }
}

void call_effects_apply(Memory *caller, const Memory *callee, const Facts *returned,
                        const Facts *arguments, Facts *result) {
    SCOPED_ARENA(arena);
    Call call = {caller, arena_array(&arena, Facts, callee->outers.count), callee->outers.count};
    Facts place = {.scratch = &arena}, value = {.scratch = &arena};
    caller->steps_left -= (int64_t)call.count;
    for (size_t i = 0; i < call.count; i++) {
        const Region *region = callee->outers.items[i];
        call.meanings[i].scratch = &arena;
        if (region->holder)
            find_meaning(&call, region, &place, &value);
        else
            facts_add_all(caller, &call.meanings[i], &arguments[i], 0);
    }
    for (size_t i = 0; i < call.count; i++)
        repeat_effects(&call, callee->outers.items[i], &value);
    translate(&call, result, returned);
}
