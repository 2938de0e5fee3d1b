// Puts each !mmra annotation in one form: its tags sorted, and none twice. A single tag stands
// without a list round it, and an empty list is removed. A tag is a pair of strings, prefix and
// suffix. A list is a node of tags.
#include "device/protocol.h"
#include "worker/core/worker.h"

#include <string.h>

static const char *tag_part(Arena *arena, LLVMValueRef tag, unsigned index) {
    unsigned length = 0;
    const char *text = LLVMGetMDString(LLVMGetOperand(tag, index), &length);
    return arena_strndup(arena, text, length);
}

static int compare_tags(const void *left, const void *right) {
    SCOPED_ARENA(arena);
    int order = 0;
    for (unsigned part = 0; part < 2 && !order; part++)
        order = strcmp(tag_part(&arena, *(const LLVMValueRef *)left, part),
                       tag_part(&arena, *(const LLVMValueRef *)right, part));
    return order;
}

// The verifier has checked the shape.
static Values tags_of(Arena *arena, LLVMValueRef node) {
    Values tags = {0};
    unsigned count = node ? ir_operand_count(node) : 0;
    if (count && LLVMIsAMDString(LLVMGetOperand(node, 0)))
        vec_push(arena, &tags, node);
    else
        for (unsigned i = 0; i < count; i++)
            vec_push(arena, &tags, LLVMGetOperand(node, i));
    return tags;
}

static LLVMValueRef tidy(Worker *worker, LLVMValueRef node) {
    SCOPED_ARENA(arena);
    Values tags = tags_of(&arena, node);
    vec_sort(&tags, compare_tags);
    VEC(LLVMMetadataRef) distinct = {0};
    vec_each (tag, &tags)
        if (tag == tags.items || compare_tags(tag - 1, tag) != 0)
            vec_push(&arena, &distinct, LLVMValueAsMetadata(*tag));
    if (distinct.count <= 1)
        return tags.count ? tags.items[0] : NULL;
    return LLVMMetadataAsValue(
        worker->context, LLVMMDNodeInContext2(worker->context, distinct.items, distinct.count));
}

void mmra_tidy(Worker *worker) {
    unsigned kind = LLVMGetMDKindIDInContext(worker->context, "mmra", strlen("mmra"));
    each_function (function, worker->module)
        each_instruction (instruction, function) {
            LLVMValueRef node = LLVMGetMetadata(instruction, kind);
            if (node)
                LLVMSetMetadata(instruction, kind, tidy(worker, node));
        }
}

void mmra_report(Worker *worker) {
    Arena *arena = worker->arena;
    unsigned kind = LLVMGetMDKindIDInContext(worker->context, "mmra", strlen("mmra"));
    Strings names = {0};
    each_function (function, worker->module)
        each_instruction (instruction, function) {
            Values tags = tags_of(arena, LLVMGetMetadata(instruction, kind));
            vec_each (tag, &tags)
                strings_add_new(arena, &names,
                                arena_printf(arena, "%s:%s", tag_part(arena, *tag, 0),
                                             tag_part(arena, *tag, 1)));
        }
    vec_each (name, &names)
        report(REPORT_MMRA_TAG, *name);
}
