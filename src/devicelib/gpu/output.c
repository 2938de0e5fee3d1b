// flang's interface for I/O, on a GPU. Output goes to the host in parts (see abi/channel.h), and
// any other statement stops the run. The CPU device calls the host's runtime instead.
#include "abi/fortran.h"
#include "devicelib/channel.h"
#include "devicelib/stop.h"

#define IO(name) _FortranAio##name
#define RARE __attribute__((noinline, cold))
#define PLACE const char *file, int line
#define FORMAT const char *format, size_t format_size, const Descriptor *format_array
#define SCRATCH void **scratch __attribute__((unused)), size_t scratch_size __attribute__((unused))

// The defined I/O that is in scope through a generic interface.
typedef struct {
    size_t count;
} DefinedIoTable;

static char *element_at(const Descriptor *array, int64_t index) {
    char *element = array->data;
    for (unsigned i = 0; i < array->rank; i++) {
        const Dimension *dimension = &array->dimensions[i];
        element += index % dimension->extent * dimension->stride;
        index /= dimension->extent;
    }
    return element;
}

RARE static void send_elements(Statement *statement, const Descriptor *array) {
    int64_t count = descriptor_count(array);
    int64_t run = descriptor_is_contiguous(array) ? count : 1;
    for (int64_t i = 0; i < count; i += run)
        __fatweld_send(statement, PART_MORE, 0, 0, 0, element_at(array, i),
                       (size_t)(run * array->element_size));
}

static Statement *begin(PartKind kind, Form form, int64_t first, int64_t second, FORMAT, PLACE) {
    Statement *statement = __fatweld_begin();
    __fatweld_send(statement, kind, form, first, second, format, format_array ? 0 : format_size);
    if (format_array)
        send_elements(statement, format_array);
    __fatweld_send_text(statement, PART_PLACE, line, file, SIZE_MAX);
    return statement;
}

Statement *IO(BeginExternalListOutput)(int unit, PLACE) {
    return begin(PART_WRITE_UNIT, FORM_LIST, unit, 0, NULL, 0, NULL, file, line);
}

Statement *IO(BeginExternalFormattedOutput)(FORMAT, int unit, PLACE) {
    return begin(PART_WRITE_UNIT, FORM_FORMATTED, unit, 0, format, format_size, format_array, file,
                 line);
}

Statement *IO(BeginUnformattedOutput)(int unit, PLACE) {
    return begin(PART_WRITE_UNIT, FORM_UNFORMATTED, unit, 0, NULL, 0, NULL, file, line);
}

Statement *IO(BeginFlush)(int unit, PLACE) {
    return begin(PART_FLUSH, 0, unit, 0, NULL, 0, NULL, file, line);
}

void _FortranAFlush(int unit) {
    __fatweld_end(begin(PART_FLUSH_CALL, 0, unit, 0, NULL, 0, NULL, NULL, 0));
}

// The host needs what it holds too, since a statement may leave some of that as it is.
static void send_variable(Statement *statement, PartKind kind, char *text, size_t size) {
    __fatweld_send(statement, kind, 0, (intptr_t)text, 0, text, size);
}

static Statement *begin_on_text(Form form, char *text, size_t size, FORMAT, PLACE) {
    Statement *statement = begin(PART_WRITE_VARIABLE, form, FORTRAN_TYPE_CHARACTER, (int64_t)size,
                                 format, format_size, format_array, file, line);
    send_variable(statement, PART_RECORD, text, size);
    return statement;
}

RARE static Statement *begin_on_array(Form form, const Descriptor *array, FORMAT, PLACE) {
    Statement *statement = begin(PART_WRITE_VARIABLE, form, array->type_code, array->element_size,
                                 format, format_size, format_array, file, line);
    for (int64_t i = 0, count = descriptor_count(array); i < count; i++)
        send_variable(statement, PART_RECORD, element_at(array, i), (size_t)array->element_size);
    return statement;
}

Statement *IO(BeginInternalListOutput)(char *text, size_t size, SCRATCH, PLACE) {
    return begin_on_text(FORM_LIST, text, size, NULL, 0, NULL, file, line);
}

Statement *IO(BeginInternalFormattedOutput)(char *text, size_t size, FORMAT, SCRATCH, PLACE) {
    return begin_on_text(FORM_FORMATTED, text, size, format, format_size, format_array, file, line);
}

Statement *IO(BeginInternalArrayListOutput)(const Descriptor *array, SCRATCH, PLACE) {
    return begin_on_array(FORM_LIST, array, NULL, 0, NULL, file, line);
}

Statement *IO(BeginInternalArrayFormattedOutput)(const Descriptor *array, FORMAT, SCRATCH, PLACE) {
    return begin_on_array(FORM_FORMATTED, array, format, format_size, format_array, file, line);
}

int IO(CheckUnitNumberInRange64)(int64_t unit, bool has_handler, char *message, size_t size,
                                 PLACE) {
    (void)has_handler, (void)message, (void)size;
    if (unit != (int)unit)
        __fatweld_runtime_error("UNIT number is out of range", file, line);
    return 0;
}

// END= and EOR= belong to READ.
void IO(EnableHandlers)(Statement *statement, bool has_iostat, bool has_err, bool has_end,
                        bool has_eor, bool has_iomsg) {
    (void)has_end, (void)has_eor;
    unsigned flags = (has_iostat ? HANDLES_IOSTAT : 0) | (has_err ? HANDLES_ERR : 0) |
                     (has_iomsg ? HANDLES_IOMSG : 0);
    __fatweld_send(statement, PART_HANDLERS, flags, 0, 0, NULL, 0);
}

// An error shows only at the statement's end, so all that comes before it succeeds.
static bool send(Statement *statement, PartKind kind, unsigned code, int64_t first, int64_t second,
                 const void *bytes, size_t size) {
    __fatweld_send(statement, kind, code, first, second, bytes, size);
    return true;
}

#define SET_TEXT(name)                                                                             \
    bool IO(Set##name)(Statement * statement, const char *text, size_t size) {                     \
        return send(statement, PART_SPECIFIER, SPECIFIER_##name, 0, 0, text, size);                \
    }
#define SET_NUMBER(name)                                                                           \
    bool IO(Set##name)(Statement * statement, int64_t number) {                                    \
        return send(statement, PART_SPECIFIER, SPECIFIER_##name, number, 0, NULL, 0);              \
    }
TEXT_SPECIFIERS(SET_TEXT)
NUMBER_SPECIFIERS(SET_NUMBER)

static bool send_scalar(Statement *statement, unsigned type_code, const void *value,
                        unsigned size) {
    int64_t words[2] = {0};
    __builtin_memcpy(words, value, size);
    return send(statement, PART_SCALAR, type_code + 256 * size, words[0], words[1], NULL, 0);
}

#define OUTPUT(name, T, type_code)                                                                 \
    bool IO(Output##name)(Statement * statement, T value) {                                        \
        return send_scalar(statement, type_code, &value, sizeof value);                            \
    }
OUTPUT(Integer8, int8_t, FORTRAN_TYPE_INTEGER_1)
OUTPUT(Integer16, int16_t, FORTRAN_TYPE_INTEGER_2)
OUTPUT(Integer32, int32_t, FORTRAN_TYPE_INTEGER_4)
OUTPUT(Integer64, int64_t, FORTRAN_TYPE_INTEGER_8)
OUTPUT(Integer128, __int128, FORTRAN_TYPE_INTEGER_16)
OUTPUT(Real32, float, FORTRAN_TYPE_REAL_4)
OUTPUT(Real64, double, FORTRAN_TYPE_REAL_8)
OUTPUT(Logical, bool, FORTRAN_TYPE_LOGICAL_1)

bool IO(OutputComplex32)(Statement *statement, float real, float imaginary) {
    return send_scalar(statement, FORTRAN_TYPE_COMPLEX_4, (float[]){real, imaginary}, 8);
}

bool IO(OutputComplex64)(Statement *statement, double real, double imaginary) {
    return send_scalar(statement, FORTRAN_TYPE_COMPLEX_8, (double[]){real, imaginary}, 16);
}

bool IO(OutputAscii)(Statement *statement, const char *text, size_t size) {
    return send(statement, PART_ARRAY, FORTRAN_TYPE_CHARACTER, (int64_t)size, 1, text, size);
}

RARE bool IO(OutputDescriptor)(Statement *statement, const Descriptor *array) {
    // A scalar of no length may have no address, and is an item all the same.
    int64_t count = array->rank ? descriptor_count(array) : 1;
    send(statement, PART_ARRAY, array->type_code, array->element_size, count, NULL, 0);
    send_elements(statement, array);
    return true;
}

// Without defined output a type holds no pointers, so the host can walk a copy of its bytes.
bool IO(OutputDerivedType)(Statement *statement, const Descriptor *array,
                           const DefinedIoTable *table) {
    send(statement, PART_TYPE, table && table->count, (intptr_t)descriptor_type(array), 0, NULL, 0);
    return IO(OutputDescriptor)(statement, array);
}

// This is the last call before the statement's end, which fills the variable.
void IO(GetIoMsg)(Statement *statement, char *message, size_t size) {
    send_variable(statement, PART_MESSAGE, message, size);
}

int IO(EndIoStatement)(Statement *statement) {
    return __fatweld_end(statement);
}

#define REFUSE(name, statement, ...)                                                               \
    _Noreturn Statement *IO(Begin##name)(__VA_ARGS__) {                                            \
        __fatweld_runtime_error(statement " cannot run on a GPU; do it outside the target region", \
                                file, line);                                                       \
    }
#pragma clang diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): they only show where the place is passed
REFUSE(ExternalListInput, "READ", int unit, PLACE)
REFUSE(ExternalFormattedInput, "READ", FORMAT, int unit, PLACE)
REFUSE(UnformattedInput, "READ", int unit, PLACE)
REFUSE(InternalListInput, "READ", const char *text, size_t size, SCRATCH, PLACE)
REFUSE(InternalFormattedInput, "READ", const char *text, size_t size, FORMAT, SCRATCH, PLACE)
REFUSE(InternalArrayListInput, "READ", const Descriptor *array, SCRATCH, PLACE)
REFUSE(InternalArrayFormattedInput, "READ", const Descriptor *array, FORMAT, SCRATCH, PLACE)
REFUSE(OpenUnit, "OPEN", int unit, PLACE)
REFUSE(OpenNewUnit, "OPEN", PLACE)
REFUSE(Close, "CLOSE", int unit, PLACE)
REFUSE(Backspace, "BACKSPACE", int unit, PLACE)
REFUSE(Endfile, "ENDFILE", int unit, PLACE)
REFUSE(Rewind, "REWIND", int unit, PLACE)
REFUSE(Wait, "WAIT", int unit, int id, PLACE)
REFUSE(WaitAll, "WAIT", int unit, PLACE)
REFUSE(InquireUnit, "INQUIRE", int unit, PLACE)
REFUSE(InquireFile, "INQUIRE", const char *name, size_t size, PLACE)
REFUSE(InquireIoLength, "INQUIRE", PLACE)
// NOLINTEND(misc-unused-parameters)
