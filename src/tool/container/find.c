// Asks each format, through format.h, whether it owns a section or a file, and lets it read the
// containers there. Ordinary data has no names to go by, so it is scanned for the bytes that each
// format starts with, and every hit is tried.
#include "container/find.h"

#include "base/lanes.h"

#include "container/format.h"
#include "format/offload.h"

#include <string.h>

#define LIST_FORMAT(name) &name##_format,
static const ContainerFormat *const formats[] = {CONTAINER_FORMATS(LIST_FORMAT)};

enum {
    FORGET_EVERY = 4 << 20,
};

const ContainerFormat *format_of_section(const ElfSection *section) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->owns_section && formats[i]->owns_section(section->name))
            return formats[i];
    return NULL;
}

const ContainerFormat *format_of_file(Bytes bytes) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->starts_file && formats[i]->starts_file(bytes))
            return formats[i];
    return NULL;
}

static void forget(const Search *search, Bytes bytes) {
    if (search->file)
        file_forget(search->file, bytes);
}

static Container begin(const Search *search, const ContainerFormat *format,
                       const ElfSection *section) {
    return (Container){format, .member = search->member, .section = section,
                       .is_relocatable = section && !(section->header.sh_flags & SHF_ALLOC)};
}

// Adds a container to those found. A piece joins the earlier pieces of its format in the same file
// or archive member.
static void keep(Search *search, const Container *read) {
    Container *container = map_get_pointer(&search->scattered, read->format);
    if (read->is_piece && container && container->member == read->member) {
        vec_each (code, &read->codes)
            vec_push(search->arena, &container->codes, *code);
    } else {
        container = arena_new(search->arena, Container);
        *container = *read;
        container->number = search->found.count + 1;
        if (read->section)
            container->address = linked_address_of(read->section, read->bytes.data);
        vec_push(search->arena, &search->found, container);
        if (read->is_piece)
            map_put_pointer(search->arena, &search->scattered, read->format, container);
    }
    container->size += read->bytes.size;
}

bool find_in_bytes(Search *search, const ContainerFormat *format, const ElfSection *section,
                   Bytes bytes) {
    Reader reader = {.bytes = bytes};
    for (size_t at = 0; at < bytes.size;) {
        if (read_u8(&reader, at) == 0) {
            at++;
            continue;
        }
        Container container = begin(search, format, section);
        if (!format->read(search->arena, bytes, at, &container, search->diag))
            return false;
        keep(search, &container);
        forget(search, container.bytes);
        at += container.bytes.size;
    }
    return true;
}

const ElfSection *kept_bitcode_of(const ElfFile *host) {
    return host->header.e_type == ET_DYN ? elf_section_named(host, OFFLOAD_KEPT_SECTION) : NULL;
}

bool find_in_sections(Search *search, const ElfFile *host, const ContainerFormat *format) {
    const ElfSection *kept = kept_bitcode_of(host);
    vec_each (section, &host->sections) {
        const ContainerFormat *owner = format_of_section(section);
        if (section != kept && owner && (!format || owner == format) &&
            !find_in_bytes(search, owner, section, section->bytes))
            return format ? false : fail_in(search->diag, section->name);
    }
    return true;
}

// A quick test for the formats' signatures. It holds the first and the fourth byte of each
// signature, repeated in every lane of a vector.

typedef struct {
    Lanes first[2 * COUNT_OF(formats)], fourth[2 * COUNT_OF(formats)];
    size_t count;
} Sieve;

static void add_signature(Sieve *sieve, const char *signature) {
    for (size_t i = 0; i < sieve->count; i++)
        if ((char)sieve->first[i][0] == signature[0] && (char)sieve->fourth[i][0] == signature[3])
            return;
    memset(&sieve->first[sieve->count], signature[0], sizeof(Lanes));
    memset(&sieve->fourth[sieve->count++], signature[3], sizeof(Lanes));
}

static Sieve make_sieve(void) {
    Sieve sieve = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (size_t j = 0; j < COUNT_OF(formats[i]->signatures) && formats[i]->signatures[j]; j++)
            add_signature(&sieve, formats[i]->signatures[j]);
    return sieve;
}

// The first offset before the end at which a signature may start, or else one at or past the end.
// Libraries have tens of megabytes of data, so this tries 32 places at once for all the signatures.
static size_t skip_to_signature(const Sieve *sieve, Bytes data, size_t at, size_t end) {
    for (; at < end && at + 2 * sizeof(Lanes) + 3 <= data.size; at += 2 * sizeof(Lanes)) {
        const Lanes *first = (const Lanes *)(data.data + at),
                    *fourth = (const Lanes *)(data.data + at + 3);
        Halves low = {0}, high = {0};
        for (size_t i = 0; i < sieve->count; i++) {
            low |= (Halves)((first[0] == sieve->first[i]) & (fourth[0] == sieve->fourth[i]));
            high |= (Halves)((first[1] == sieve->first[i]) & (fourth[1] == sieve->fourth[i]));
        }
        Halves any = low | high;
        const uint64_t hits[] = {low[0], low[1], high[0], high[1]};
        for (size_t i = 0; (any[0] | any[1]) && i < COUNT_OF(hits); i++)
            if (hits[i])
                return at + 8 * i + (size_t)__builtin_ctzll(hits[i]) / 8;
    }
    return at;
}

static bool has_signature(const ContainerFormat *format, Bytes bytes) {
    for (size_t i = 0; i < COUNT_OF(format->signatures) && format->signatures[i]; i++)
        if (bytes_start_with(bytes, format->signatures[i]))
            return true;
    return false;
}

// Returns the size of the container at this offset, or 0 if there is none. Anything may look like
// a signature: cudart's own code holds the fatbin's.
static size_t try_formats(Search *search, const ElfSection *section, size_t at) {
    Bytes rest = read_rest(&(Reader){.bytes = section->bytes}, at);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!has_signature(formats[i], rest))
            continue;
        SCOPED_ARENA(messages);
        Container container = begin(search, formats[i], section);
        container.is_loose = true;
        if (formats[i]->read(search->arena, section->bytes, at, &container,
                             &(Diag){.arena = &messages}) &&
            container.format == formats[i] && container.codes.count) {
            keep(search, &container);
            return container.bytes.size;
        }
    }
    return 0;
}

void find_in_data(Search *search, const ElfSection *section) {
    Bytes data = section->bytes;
    Sieve sieve = make_sieve();
    for (size_t at = 0, forgotten = 0; at < data.size;) {
        at = skip_to_signature(&sieve, data, at, forgotten + FORGET_EVERY);
        size_t size = try_formats(search, section, at);
        at += size ? size : 1;
        if (at - forgotten >= FORGET_EVERY || at >= data.size) {
            forget(search,
                   (Bytes){data.data + forgotten, (at < data.size ? at : data.size) - forgotten});
            forgotten = at;
        }
    }
}
