// Writes this process's addresses into a device image, before anything hands it to a loader.
#include "runtime/runtime.h"

#include <string.h>
#include <sys/mman.h>

// Takes the records that these edits name out of their table, and keeps the order of the rest.
// The edits are in falling order, and each record moves only once.
static void remove_relocations(uint8_t *image, const TableEdit *first, const TableEdit *end) {
    Elf64_Shdr table;
    memcpy(&table, image + first->value, sizeof table);
    size_t removed = 0, table_end = table.sh_offset + table.sh_size;
    for (const TableEdit *edit = end; edit-- > first;) {
        size_t kept = edit->offset + table.sh_entsize,
               kept_end = edit > first ? edit[-1].offset : table_end;
        if (fatweld_rt_table.objects.items[edit->object].address)
            removed += table.sh_entsize;
        else
            kept = edit->offset;
        memmove(image + kept - removed, image + kept, kept_end - kept);
    }
    table.sh_size -= removed;
    memcpy(image + first->value, &table, sizeof table);
}

static void remove_all_relocations(const TableImage *image) {
    const TableEdit *edits_end = image->edits.items + image->edits.count;
    for (const TableEdit *first = image->edits.items, *end; first != edits_end; first = end) {
        end = first + 1;
        if (first->kind != TABLE_REMOVE_RELOCATION)
            continue;
        while (end != edits_end && end->kind == first->kind && end->value == first->value)
            end++;
        remove_relocations(image->start, first, end);
    }
}

static void write_text(uint8_t *place, size_t width, uintptr_t address) {
    memset(place, ' ', width);
    place[0] = '0', place[1] = 'x';
    for (size_t i = TABLE_TEXT_WIDTH - 1; i > 1; i--, address /= 16)
        place[i] = (uint8_t)"0123456789abcdef"[address % 16];
}

static void apply(uint8_t *image, const TableEdit *edit, const char *address) {
    uint8_t *place = image + edit->offset;
    uint64_t word = (uintptr_t)address + edit->value;
    uint32_t half = (uint32_t)(edit->kind == TABLE_WRITE_HIGH_HALF ? word >> 32 : word);
    switch ((TableEditKind)edit->kind) {
    case TABLE_WRITE_ADDRESS:
        memcpy(place, &word, sizeof word);
        break;
    case TABLE_WRITE_LOW_HALF:
    case TABLE_WRITE_HIGH_HALF:
        memcpy(place, &half, sizeof half);
        break;
    case TABLE_SET_BYTE:
        *place = (uint8_t)edit->value;
        break;
    case TABLE_CLEAR_WORD:
        memset(place, 0, sizeof word);
        break;
    case TABLE_REMOVE_RELOCATION: // a whole table at a time
        break;
    case TABLE_WRITE_TEXT:
        write_text(place, edit->value, (uintptr_t)address);
        break;
    }
}

void fatweld_rt_patch(const TableImage *image) {
    char *pages = (char *)fatweld_rt_page_start(image->start);
    size_t size = (size_t)(fatweld_rt_page_end(image->start + image->size) - pages);
    // The pages may hold running code too (gold puts constants there), so they keep their rights.
    Segment segment;
    if (!fatweld_rt_find_segment(image->start, &segment) ||
        mprotect(pages, size, segment.protection | PROT_WRITE) != 0) {
        fatweld_rt_warn("cannot write to the %s (%m), so its types stay private to the device",
                        image->name);
        return;
    }
    table_each (edit, image->edits) {
        const TableObject *object = &fatweld_rt_table.objects.items[edit->object];
        if (!object->address)
            continue;
        apply(image->start, edit, object->address);
        if (edit->kind == TABLE_WRITE_ADDRESS || edit->kind == TABLE_WRITE_LOW_HALF ||
            edit->kind == TABLE_WRITE_TEXT)
            fatweld_rt_log("%s: patched %s to %p", image->name, object->name,
                           (const void *)object->address);
    }
    remove_all_relocations(image);
    mprotect(pages, size, segment.protection);
}
