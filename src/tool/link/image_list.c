#include "link/image_list.h"

#include "abi/device_link.h"

void image_list_point(TableLayout *list, uint64_t at, PointerKind kind, const char *symbol,
                      uint64_t addend) {
    vec_push(list->bytes.arena, &list->pointers, (TablePointer){at, kind, symbol, addend});
}

uint64_t image_list_add_items(TableLayout *list, uint64_t at, size_t size) {
    buffer_align(&list->bytes, sizeof(void *));
    uint64_t items = buffer_add_zeros(&list->bytes, size);
    image_list_point(list, at, POINTER_TO_OWN, LINKED_IMAGES_SYMBOL, items);
    return items;
}

uint64_t image_list_add_array(TableLayout *list, uint64_t at, uint64_t count, size_t item_size) {
    buffer_overwrite(&list->bytes, at + sizeof(void *), &count, sizeof count);
    return image_list_add_items(list, at, count * item_size);
}

void image_list_add_string(TableLayout *list, uint64_t at, const char *text) {
    image_list_point(list, at, POINTER_TO_OWN, LINKED_IMAGES_SYMBOL,
                     buffer_add_c_string(&list->bytes, text));
}
