// What fatweld refuses to take from its input. Each is far above what any real file has, and stops
// a small damaged one from costing much time or memory. docs/limits.md lists them.
#pragma once

enum {
    LIMIT_DECODED_SIZE = 0x7e000000, // of one entry; it is LZ4's own, a little under 2 GiB
    LIMIT_ENTRIES = 10000,           // in one container
    LIMIT_MEMBERS = 256,             // of a concatenated entry, or of a HIP bundle
    LIMIT_PROPERTIES = 64,           // of one offload image
    LIMIT_OVERLAP = 4, // how many times its own size a file's sections or properties may add up to
    LIMIT_SYMBOL_SIZE = 8192,      // a longer one is shown as it is, not demangled
    LIMIT_NAME_SIZE = 16384,       // a demangled name is cut off here
    LIMIT_RECORD_SIZE = 256 << 20, // of a wheel
    LIMIT_RESPONSE_FILE_NESTING = 64,
    LIMIT_SCRIPT_NESTING = 16,
    LIMIT_INDIRECT_FILES = 10000, // response files, or linker scripts, in one link
};

// What a wheel may say that it expands to.
#define LIMIT_WHEEL_MEMBER_SIZE (8ULL << 30)
#define LIMIT_WHEEL_SIZE (64ULL << 30)
