// Gathers a statement's parts.
#include "runtime/services/statement.h"

#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

void *fatweld_rt_reallocate(void *memory, size_t size) {
    void *resized = realloc(memory, size ? size : 1);
    if (!resized) {
        fatweld_rt_warn("the host has no memory left for what a kernel writes");
        abort();
    }
    return resized;
}

Statement *fatweld_rt_statement_new(void) {
    Statement *statement = fatweld_rt_reallocate(NULL, sizeof *statement);
    *statement = (Statement){0};
    return statement;
}

void fatweld_rt_statement_add(Statement *statement, const PartHead *head, const char *bytes,
                              size_t size) {
    if (head->kind != PART_MORE || !statement->count) {
        if (statement->count == statement->room) {
            statement->room = 2 * statement->room + 4;
            statement->parts =
                fatweld_rt_reallocate(statement->parts, statement->room * sizeof(Part));
        }
        statement->parts[statement->count++] = (Part){.head = *head};
    }
    Part *part = &statement->parts[statement->count - 1];
    if (part->size + size >= part->room) {
        part->room = 2 * part->size + size + 1;
        part->bytes = fatweld_rt_reallocate(part->bytes, part->room);
    }
    if (size)
        memcpy(part->bytes + part->size, bytes, size);
    part->size += size;
    part->bytes[part->size] = '\0';
}

void fatweld_rt_statement_free(Statement *statement) {
    each_part (part, statement)
        free(part->bytes);
    free(statement->parts);
    free(statement->records);
    free(statement);
}

const char *fatweld_rt_statement_place(const Statement *statement, int *line) {
    each_part (part, statement)
        if (part->head.kind == PART_PLACE && part->size) {
            *line = (int)part->head.first;
            return part->bytes;
        }
    *line = 0;
    return NULL;
}
