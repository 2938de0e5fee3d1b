// Puts each !mmra annotation in one form: tags sorted, none twice, one tag bare, none at all gone.
// A tag is a pair of strings, prefix and suffix; a list is a node of tags.
#include "device/worker/worker.h"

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
static LLVMValueRef tidy(Worker *worker, LLVMValueRef node) {
    unsigned count = ir_operand_count(node);
    if (count && LLVMIsAMDString(LLVMGetOperand(node, 0)))
        return node;
    SCOPED_ARENA(arena);
    Values tags = {0};
    for (unsigned i = 0; i < count; i++)
        vec_push(&arena, &tags, LLVMGetOperand(node, i));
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
