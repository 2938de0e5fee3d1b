// Replays a kernel's PRINT, WRITE or FLUSH, with the calls that flang would make on the host.
#include "abi/fortran.h"
#include "runtime/services/statement.h"

#include <string.h>

#define IO(name) _FortranAio##name
#define PLACE const char *file, int line
#define FORMAT const char *format, size_t format_size, const Descriptor *format_array

void *IO(BeginExternalListOutput)(int unit, PLACE);
void *IO(BeginExternalFormattedOutput)(FORMAT, int unit, PLACE);
void *IO(BeginUnformattedOutput)(int unit, PLACE);
void *IO(BeginInternalArrayListOutput)(const Descriptor *records, void **scratch, size_t size,
                                       PLACE);
void *IO(BeginInternalArrayFormattedOutput)(const Descriptor *records, FORMAT, void **scratch,
                                            size_t size, PLACE);
void *IO(BeginFlush)(int unit, PLACE);
void _FortranAFlush(int unit);
void IO(EnableHandlers)(void *io, bool has_iostat, bool has_err, bool has_end, bool has_eor,
                        bool has_iomsg);
#define DECLARE_TEXT(name) bool IO(Set##name)(void *io, const char *text, size_t size);
#define DECLARE_NUMBER(name) bool IO(Set##name)(void *io, int64_t number);
TEXT_SPECIFIERS(DECLARE_TEXT)
NUMBER_SPECIFIERS(DECLARE_NUMBER)
bool IO(OutputDescriptor)(void *io, const Descriptor *item);
void IO(GetIoMsg)(void *io, char *message, size_t size);
int IO(EndIoStatement)(void *io);

typedef union {
    Descriptor descriptor;
    char room[sizeof(Descriptor) + sizeof(Dimension) + 2 * sizeof(void *)];
} Vector;

static const Descriptor *describe(Vector *vector, char *data, int64_t type_code,
                                  int64_t element_size, int64_t count, const DerivedType *type) {
    *vector = (Vector){.room = {0}};
    Descriptor *descriptor = &vector->descriptor;
    *descriptor = (Descriptor){.data = data,
                               .element_size = element_size,
                               .version = C_DESCRIPTOR_VERSION,
                               .rank = 1,
                               .type_code = (uint8_t)type_code,
                               .flags = type ? FORTRAN_HAS_ADDENDUM : 0};
    descriptor->dimensions[0] = (Dimension){1, count, element_size};
    memcpy(&descriptor->dimensions[1], &type, sizeof(void *));
    return descriptor;
}

static void *begin_on_unit(const Part *opening, PLACE) {
    int unit = (int)opening->head.first;
    if (opening->head.code == FORM_LIST)
        return IO(BeginExternalListOutput)(unit, file, line);
    if (opening->head.code == FORM_UNFORMATTED)
        return IO(BeginUnformattedOutput)(unit, file, line);
    return IO(BeginExternalFormattedOutput)(opening->bytes, opening->size, NULL, unit, file, line);
}

static void *begin_on_variable(Statement *statement, PLACE) {
    const Part *opening = statement->parts;
    size_t count = 0, length = (size_t)opening->head.second;
    each_part (part, statement)
        count += part->head.kind == PART_RECORD;
    char *next = statement->records = fatweld_rt_reallocate(NULL, count * length);
    each_part (part, statement)
        if (part->head.kind == PART_RECORD)
            next = mempcpy(next, part->bytes, length);
    Vector vector;
    const Descriptor *records = describe(&vector, statement->records, opening->head.first,
                                         (int64_t)length, (int64_t)count, NULL);
    if (opening->head.code == FORM_LIST)
        return IO(BeginInternalArrayListOutput)(records, NULL, 0, file, line);
    return IO(BeginInternalArrayFormattedOutput)(records, opening->bytes, opening->size, NULL, NULL,
                                                 0, file, line);
}

void *fatweld_rt_begin_output(Statement *statement) {
    int line;
    const char *file = fatweld_rt_statement_place(statement, &line);
    const Part *opening = statement->parts;
    switch (opening->head.kind) {
    case PART_WRITE_UNIT:
        return begin_on_unit(opening, file, line);
    case PART_WRITE_VARIABLE:
        return begin_on_variable(statement, file, line);
    case PART_FLUSH:
        return IO(BeginFlush)((int)opening->head.first, file, line);
    default:
        _FortranAFlush((int)opening->head.first);
        return NULL;
    }
}

static bool set_specifier(void *io, const Part *part) {
#define SET_TEXT(name)                                                                             \
    case SPECIFIER_##name:                                                                         \
        return IO(Set##name)(io, part->bytes, part->size);
#define SET_NUMBER(name)                                                                           \
    case SPECIFIER_##name:                                                                         \
        return IO(Set##name)(io, part->head.first);
    switch (part->head.code) {
        TEXT_SPECIFIERS(SET_TEXT)
        NUMBER_SPECIFIERS(SET_NUMBER)
    default:
        return false;
    }
}

static bool has_defined_output(const DerivedType *type, unsigned special) {
    if (type->specials >> special & 1)
        return true;
    each_component (component, type)
        if (component->genre != GENRE_DATA ||
            (component->type && has_defined_output(component->type, special)))
            return true;
    return false;
}

// The procedure that defines a type's output would be the host's, and see the host's variables.
static const DerivedType *plain_type(const Statement *statement, const Part *part) {
    const DerivedType *type = (const DerivedType *)part->head.first;
    unsigned special = statement->parts->head.code == FORM_UNFORMATTED ? SPECIAL_WRITE_UNFORMATTED
                                                                       : SPECIAL_WRITE_FORMATTED;
    if (!is_host_address(type) || part->head.code || has_defined_output(type, special))
        fatweld_rt_fail(statement, "defined output of a derived type cannot run on a GPU; "
                                   "write the components instead");
    return type;
}

static bool write_item(void *io, Part *part, const DerivedType *type) {
    Vector vector;
    PartHead *head = &part->head;
    if (head->kind == PART_ARRAY)
        return IO(OutputDescriptor)(
            io, describe(&vector, part->bytes, head->code, head->first, head->second, type));
    _Alignas(16) int64_t value[] = {head->first, head->second};
    return IO(OutputDescriptor)(
        io, describe(&vector, (char *)value, head->code % 256, head->code / 256, 1, NULL));
}

void fatweld_rt_finish_output(Statement *statement, void *io) {
    if (!io)
        return;
    bool is_well = true;
    const DerivedType *type = NULL;
    each_part (part, statement) {
        uint32_t kind = part->head.kind, code = part->head.code;
        if (kind == PART_HANDLERS)
            IO(EnableHandlers)(io, code & HANDLES_IOSTAT, code & HANDLES_ERR, false, false,
                               code & HANDLES_IOMSG);
        else if (kind == PART_MESSAGE)
            IO(GetIoMsg)(io, part->bytes, part->size);
        else if (kind == PART_SPECIFIER && is_well)
            is_well = set_specifier(io, part);
        else if ((kind == PART_SCALAR || kind == PART_ARRAY) && is_well)
            is_well = write_item(io, part, type);
        type = kind == PART_TYPE ? plain_type(statement, part) : NULL;
    }
    statement->status = IO(EndIoStatement)(io);
    const char *record = statement->records;
    each_part (part, statement)
        if (part->head.kind == PART_RECORD) {
            memcpy(part->bytes, record, part->size);
            record += part->size;
        }
}
