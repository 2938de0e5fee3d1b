// Splits PTX into tokens, and groups those into top-level declarations by matching brackets. It
// checks no more of the grammar than that: ptxas is the judge of what is valid.
#include "format/ptx.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    Reader text;
    size_t at;
} Lexer;

static uint8_t peek(Lexer *lexer, size_t ahead) {
    return read_u8(&lexer->text, lexer->at + ahead);
}

static bool is_word_character(uint8_t c) {
    return isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

static void skip_blanks_and_comments(Lexer *lexer) {
    for (;;) {
        if (isspace(peek(lexer, 0))) {
            lexer->at++;
        } else if (peek(lexer, 0) == '/' && peek(lexer, 1) == '/') {
            while (peek(lexer, 0) && peek(lexer, 0) != '\n')
                lexer->at++;
        } else if (peek(lexer, 0) == '/' && peek(lexer, 1) == '*') {
            lexer->at += 2;
            while (peek(lexer, 0) && !(peek(lexer, 0) == '*' && peek(lexer, 1) == '/'))
                lexer->at++;
            lexer->at += peek(lexer, 0) ? 2 : 0;
        } else {
            return;
        }
    }
}

// Empty at the end of the text. A NUL ends the text too, even inside a comment or a string.
static Bytes next_token(Lexer *lexer) {
    skip_blanks_and_comments(lexer);
    size_t start = lexer->at;
    uint8_t first = peek(lexer, 0);
    if (first)
        lexer->at++;
    if (first == '"') {
        while (peek(lexer, 0) && peek(lexer, 0) != '"')
            lexer->at += peek(lexer, 0) == '\\' && peek(lexer, 1) ? 2 : 1;
        lexer->at += peek(lexer, 0) ? 1 : 0;
    } else if (is_word_character(first)) {
        for (;;) {
            if (is_word_character(peek(lexer, 0)))
                lexer->at++;
            else if (peek(lexer, 0) == ':' && peek(lexer, 1) == ':') // as in .shared::cta
                lexer->at += 2;
            else
                break;
        }
    }
    return read_slice(&lexer->text, start, lexer->at - start);
}

bool ptx_read_header(Bytes text, PtxHeader *header) {
    SCOPED_ARENA(arena);
    Lexer lexer = {.text = {.bytes = text}};
    if (!bytes_equal(next_token(&lexer), ".version"))
        return false;
    Strings version = strings_split(&arena, bytes_to_string(&arena, next_token(&lexer)), ".");
    if (version.count != 2 || !text_to_unsigned(version.items[0], &header->major) ||
        !text_to_unsigned(version.items[1], &header->minor) ||
        !bytes_equal(next_token(&lexer), ".target") ||
        !arch_parse(bytes_to_string(&arena, next_token(&lexer)), &header->arch))
        return false;
    header->has_debug_info = false;
    while (bytes_equal(next_token(&lexer), ","))
        header->has_debug_info |= bytes_equal(next_token(&lexer), "debug");
    return true;
}

static bool is(const Bytes *token, const char *text) {
    return bytes_equal(*token, text);
}

static bool is_name(const Bytes *token) {
    uint8_t first = token->data[0];
    return is_word_character(first) && first != '.' && !isdigit(first);
}

// The token after the bracket that closes the one at open, or null if none does.
static const Bytes *skip_group(const Bytes *open, const Bytes *end) {
    size_t depth = 0;
    for (const Bytes *token = open; token < end; token++) {
        if (is(token, "(") || is(token, "{"))
            depth++;
        else if ((is(token, ")") || is(token, "}")) && --depth == 0)
            return token + 1;
    }
    return NULL;
}

static uint64_t number_in(Arena *arena, Bytes token) {
    const char *text = bytes_to_string(arena, token);
    return strtoull(text + strcspn(text, "0123456789"), NULL, 10);
}

static bool declares(const Bytes *token, PtxKind *kind) {
    *kind = is(token, ".entry") ? PTX_KERNEL : is(token, ".func") ? PTX_FUNCTION : PTX_VARIABLE;
    return *kind != PTX_VARIABLE || is(token, ".global") || is(token, ".const") ||
           is(token, ".shared");
}

static bool is_linkage(const Bytes *token) {
    return is(token, ".visible") || is(token, ".extern") || is(token, ".weak") ||
           is(token, ".common");
}

// On entry, all.end is the keyword that starts the declaration, such as .func. On return it is the
// token after the declaration, or null if the declaration is not closed.
static void read_declaration(Arena *arena, PtxDeclaration *declaration, const Bytes *end) {
    const Bytes *token = declaration->all.end + 1;
    bool is_variable = declaration->kind == PTX_VARIABLE;
    declaration->all.end = NULL;
    declaration->is_defined = is_variable && !is(declaration->all.first, ".extern");
    while (token && token < end) {
        if (is(token, "{") && !is_variable) {
            declaration->all.end = skip_group(token, end);
            declaration->body = (PtxTokens){token, declaration->all.end};
            declaration->is_defined = true;
            return;
        }
        if (is(token, ";") && !is(token - 2, ".pragma")) {
            if (declaration->body.first)
                declaration->body.end = token;
            declaration->all.end = token + 1;
            return;
        }
        if (is(token, "=")) {
            declaration->body.first = token + 1;
        } else if (is(token - 1, "[")) {
            declaration->size *= number_in(arena, *token);
        } else if (!declaration->name && is_name(token)) {
            declaration->name = bytes_to_string(arena, *token);
            declaration->size = number_in(arena, token[-1]) / 8; // from its type, such as .u64
        }
        token = is(token, "(") || is(token, "{") ? skip_group(token, end) : token + 1;
    }
}

bool ptx_read(Arena *arena, Bytes text, Ptx *ptx, Diag *diag) {
    *ptx = (Ptx){.text = text};
    if (!ptx_read_header(text, &ptx->header))
        return fail(diag, "damaged PTX: it does not start with .version and .target");
    VEC(Bytes) tokens = {0};
    Lexer lexer = {.text = {.bytes = text}};
    for (Bytes token; (token = next_token(&lexer)).size;)
        vec_push(arena, &tokens, token);
    if (!tokens.count)
        return true;

    const Bytes *token = tokens.items + 1, *end = tokens.items + tokens.count;
    while (token && token < end) {
        PtxDeclaration declaration = {.all = {is_linkage(token - 1) ? token - 1 : token, token}};
        if (!declares(token, &declaration.kind)) {
            token = is(token, "{") ? skip_group(token, end) : token + 1; // braces: debug sections
            continue;
        }
        read_declaration(arena, &declaration, end);
        token = declaration.name ? declaration.all.end : NULL;
        vec_push(arena, &ptx->declarations, declaration);
    }
    return token || fail(diag, "damaged PTX: a declaration or a bracket is not closed");
}

bool ptx_has_word(const PtxDeclaration *declaration, const char *word) {
    const Bytes *end = declaration->body.first ? declaration->body.first : declaration->all.end;
    for (const Bytes *token = declaration->all.first; token < end; token++)
        if (is(token, word))
            return true;
    return false;
}

Bytes ptx_initial_value(Arena *arena, const PtxDeclaration *variable) {
    const Bytes *name = variable->all.first + 1;
    while (!is(name, variable->name))
        name++;
    uint64_t width = number_in(arena, name[-1]) / 8;
    Buffer value = {.arena = arena};
    for (const Bytes *token = variable->body.first; token != variable->body.end; token++) {
        if (width > sizeof(uint64_t) || !(is(token - 1, "{") || is(token - 1, ",")))
            continue;
        bool is_number = token + 1 != variable->body.end && !is(token + 1, "(");
        uint64_t number = is_number ? strtoull(bytes_to_string(arena, *token), NULL, 0) : 0;
        buffer_add(&value, &number, width);
    }
    return buffer_bytes(&value);
}

static bool starts_new_line(const Bytes *token) {
    const uint8_t *gap = token[-1].data + token[-1].size;
    return memchr(gap, '\n', (size_t)(token->data - gap)) != NULL;
}

bool ptx_next_statement(PtxTokens *body, PtxTokens *statement) {
    const Bytes *token = body->first;
    while (token < body->end) {
        if (is(token, "{") || is(token, "}") || is(token, ";")) {
            token++;
        } else if (token + 1 < body->end && is(token + 1, ":")) {
            token += 2;
        } else if (is(token, ".loc")) { // the one statement that a line end closes
            for (token++; token < body->end && !starts_new_line(token);)
                token++;
        } else {
            break;
        }
    }
    statement->first = token;
    while (token < body->end && !is(token, ";"))
        token++;
    statement->end = body->first = token;
    return token < body->end;
}

const Bytes *ptx_operation(PtxTokens statement) {
    const Bytes *token = statement.first;
    if (is(token, "@") && statement.end - token > 2)
        token += is(token + 1, "!") ? 3 : 2;
    return token;
}

const Bytes *ptx_callee(PtxTokens statement) {
    const Bytes *token = ptx_operation(statement);
    if (!is(token, "call") && !bytes_start_with(*token, "call."))
        return NULL;
    if (is(++token, "(")) { // the result, then a comma
        token = skip_group(token, statement.end);
        token = token ? token + 1 : NULL;
    }
    return token && token < statement.end ? token : NULL;
}

PtxEditor ptx_editor(Arena *arena, Bytes text) {
    return (PtxEditor){.old = {.bytes = text}, .new = {.arena = arena}};
}

void ptx_editor_skip_to(PtxEditor *editor, const uint8_t *place) {
    editor->done = (size_t)(place - editor->old.bytes.data);
}

void ptx_editor_copy_up_to(PtxEditor *editor, const uint8_t *place) {
    size_t start = editor->done;
    ptx_editor_skip_to(editor, place);
    buffer_add_bytes(&editor->new, read_slice(&editor->old, start, editor->done - start));
}

Bytes ptx_editor_finish(PtxEditor *editor) {
    buffer_add_bytes(&editor->new, read_rest(&editor->old, editor->done));
    return buffer_bytes(&editor->new);
}
