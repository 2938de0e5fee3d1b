// Writes this process's addresses into a device image, before anything hands it to a loader.
#include "runtime/runtime.h"

#include <string.h>
#include <sys/mman.h>

static void remove_relocation(uint8_t *image, const TableEdit *edit) {
    Elf64_Shdr table;
    memcpy(&table, image + edit->value, sizeof table);
    table.sh_size -= table.sh_entsize;
    memmove(image + edit->offset, image + edit->offset + table.sh_entsize,
            table.sh_offset + table.sh_size - edit->offset);
    memcpy(image + edit->value, &table, sizeof table);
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
    case TABLE_REMOVE_RELOCATION:
        remove_relocation(image, edit);
        break;
    case TABLE_WRITE_TEXT:
        write_text(place, edit->value, (uintptr_t)address);
        break;
    }
}

void fatweld_rt_bind(const TableImage *image) {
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
            fatweld_rt_log("%s: bound %s to %p", image->name, object->name,
                           (const void *)object->address);
    }
    mprotect(pages, size, segment.protection);
}
