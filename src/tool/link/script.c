// Splits a linker script into words, and looks only at the commands that name files and folders.
// Each input keeps its place in the text, so that a copy of the script can name another file there.
#include "link/script.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    Reader text;
    size_t at;
} Lexer;

static uint8_t peek(Lexer *lexer, size_t ahead) {
    return read_u8(&lexer->text, lexer->at + ahead);
}

static void skip_past(Lexer *lexer, const char *end) {
    Bytes rest = read_rest(&lexer->text, lexer->at);
    const uint8_t *found = bytes_find(rest, end, strlen(end));
    lexer->at =
        found ? lexer->at + (size_t)(found - rest.data) + strlen(end) : lexer->text.bytes.size;
}

static bool is_punctuation(uint8_t c) {
    return c && strchr("(){};", c);
}

// Its name is null at the end.
static ScriptName next_token(Arena *arena, Lexer *lexer) {
    while (true) {
        if (peek(lexer, 0) == '/' && peek(lexer, 1) == '*')
            skip_past(lexer, "*/");
        else if (peek(lexer, 0) == '#')
            skip_past(lexer, "\n");
        else if (isspace(peek(lexer, 0)) || peek(lexer, 0) == ',')
            lexer->at++;
        else
            break;
    }
    size_t start = lexer->at;
    uint8_t first = peek(lexer, 0);
    if (!first)
        return (ScriptName){0};
    lexer->at++;
    if (first == '"')
        skip_past(lexer, "\"");
    else if (!is_punctuation(first))
        while (peek(lexer, 0) && !isspace(peek(lexer, 0)) && peek(lexer, 0) != ',' &&
               !is_punctuation(peek(lexer, 0)))
            lexer->at++;
    size_t size = lexer->at - start, quotes = first == '"' && size > 1;
    return (ScriptName){
        bytes_to_string(arena, read_slice(&lexer->text, start + quotes, size - 2 * quotes)), start,
        size};
}

static void read_input_list(Arena *arena, Lexer *lexer, Script *script) {
    int depth = 0;
    do {
        ScriptName token = next_token(arena, lexer);
        if (!token.name)
            return;
        if (text_equal(token.name, "("))
            depth++;
        else if (text_equal(token.name, ")"))
            depth--;
        else if (depth && !text_equal(token.name, "AS_NEEDED"))
            vec_push(arena, &script->inputs, token);
    } while (depth > 0);
}

static void read_include(Arena *arena, Lexer *lexer, Script *script) {
    ScriptName token = next_token(arena, lexer);
    if (token.name)
        vec_push(arena, &script->inputs, token);
}

static void read_folder(Arena *arena, Lexer *lexer, Script *script) {
    next_token(arena, lexer); // its bracket
    ScriptName token = next_token(arena, lexer);
    if (token.name)
        vec_push(arena, &script->folders, token.name);
}

Script script_read(Arena *arena, Bytes text) {
    static const char *const lists[] = {"INPUT", "GROUP", "STARTUP"};
    Script script = {0};
    Lexer lexer = {{.bytes = text}, text.size - bytes_without_byte_order_mark(text).size};
    for (ScriptName token; (token = next_token(arena, &lexer)).name;) {
        script.has_layout |= text_equal(token.name, "SECTIONS");
        if (text_is_one_of(token.name, lists))
            read_input_list(arena, &lexer, &script);
        else if (text_equal(token.name, "INCLUDE"))
            read_include(arena, &lexer, &script);
        else if (text_equal(token.name, "SEARCH_DIR"))
            read_folder(arena, &lexer, &script);
        else if (!is_punctuation((uint8_t)token.name[0]))
            vec_push(arena, &script.other_words, token.name);
    }
    return script;
}
