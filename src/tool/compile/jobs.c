// Runs the compiler driver with -###, and splits what it prints into steps and messages. A step's
// line starts with a space and a quote.
#include "compile/jobs.h"

#include "base/file.h"
#include "base/process.h"
#include "base/words.h"

// A step's line quotes each word, and a word may hold a line end.
static size_t line_length(const char *line) {
    bool is_step = text_starts_with(line, " \""), is_quoted = false;
    size_t length = 0;
    for (; line[length] && (is_quoted || line[length] != '\n'); length++) {
        if (is_quoted && line[length] == '\\' && line[length + 1])
            length++;
        else if (is_step && line[length] == '"')
            is_quoted = !is_quoted;
    }
    return length + (line[length] == '\n');
}

bool driver_jobs_list(Arena *arena, Scratch *scratch, const Strings *command, DriverJobs *jobs,
                      Diag *diag) {
    *jobs = (DriverJobs){.messages = ""};
    Command driver = {.stdout_path = "/dev/null",
                      .stderr_path = scratch_path(scratch, "steps"),
                      .setting = arena_printf(arena, "TMPDIR=%s", scratch_folder(scratch)),
                      .purpose = "flang, to list its steps"};
    strings_add_array(arena, &driver.args, command->items, command->count);
    vec_push(arena, &driver.args, "-###");
    int status;
    Bytes listing;
    if (!process_run(&driver, &status, diag) ||
        !file_read(arena, driver.stderr_path, &listing, diag))
        return false;
    if (status != 0)
        return true;

    bool is_verbose = strings_contain(command, "-v");
    Buffer messages = {.arena = arena};
    for (const char *rest = bytes_to_string(arena, listing); *rest;) {
        Bytes line = {(const uint8_t *)rest, line_length(rest)};
        bool is_step = bytes_start_with(line, " \"");
        if (is_step)
            vec_push(arena, &jobs->commands, words_split(arena, line));
        else if (!jobs->banner.size && bytes_contain(line, " version "))
            jobs->banner = line;
        if (is_verbose ||
            (!is_step && (bytes_contain(line, "warning: ") || bytes_contain(line, "note: "))))
            buffer_add_bytes(&messages, line);
        rest += line.size;
    }
    jobs->messages = buffer_text(&messages);
    return true;
}
