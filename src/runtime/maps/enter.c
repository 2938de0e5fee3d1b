// The start of a construct. Its roots are reviewed, then everything that is ours is claimed, and
// only then is anything made or copied. So the order of the list does not matter.
#include "runtime/maps/constructs.h"

static Range pointer_of(const Item *item) {
    if (item->descriptor)
        return range_at(item->descriptor, descriptor_size(item->descriptor));
    return has(item, MAP_ATTACH) ? item->range : range_at(item->entry.base, sizeof(void *));
}

static bool touches_ours(const Construct *construct, const Item *item) {
    Device *device = construct->device;
    return block_of(construct, item) ||
           (has(item, MAP_POINTER_AND_OBJECT) &&
            block_touching(device, range_at(item->entry.base, 1))) ||
           (has(item, MAP_ATTACH) && block_touching(device, range_at(item->entry.begin, 1)));
}

static void claim_if_lent(Plan *plan, Range range) {
    if (how_much_is_lent(plan->device, range) != LENT_NOT)
        fatweld_rt_claim(plan, (Claim){.range = range});
}

static void stop_unless_present(const Construct *construct, const Item *item) {
    if (!has(item, MAP_PRESENT) || item->is_descriptor || block_of(construct, item) ||
        how_much_is_lent(construct->device, item->range) != LENT_NOT)
        return;
    fatweld_rt_stop("a clause says that %zu bytes at %p are present on device %d, and they are not",
                    range_size(item->range), (void *)item->range.begin, construct->device->number);
}

static void claim_item(const Construct *construct, Plan *plan, const Item *item) {
    if (item->is_implied)
        return;
    bool is_attachment = has(item, MAP_ATTACH);
    if (is_attachment || has(item, MAP_POINTER_AND_OBJECT)) {
        list_add(&plan->slots, (PlannedSlot){pointer_of(item), is_attachment ? item->entry.begin
                                                                             : item->range.begin});
        if (!item_is_member(item))
            claim_if_lent(plan, pointer_of(item));
    }
    if (is_attachment) {
        claim_if_lent(plan, range_at(item->entry.begin, item->entry.begin != NULL));
    } else if (item->is_lookup) {
        if (has(item, MAP_POINTER_AND_OBJECT))
            claim_if_lent(plan, sought(item));
    } else {
        stop_unless_present(construct, item);
        fatweld_rt_claim(plan, (Claim){item->range, item->shape.reason, item->shape.grain,
                                       has(item, MAP_TO) || item->is_root,
                                       .is_brief = construct->step == STEP_KERNEL});
    }
}

// A procedure's own descriptor would outlive its frame, and hide whatever lies there next. Each
// kernel sends the one that it uses.
static void claim_group(Construct *construct, Plan *plan, size_t group) {
    Items *items = &construct->items;
    bool keeps_temporaries = construct->step == STEP_KERNEL;
    for (size_t i = group; i < items->count && items->items[i].group == group; i++)
        keeps_temporaries |= has(&items->items[i], MAP_RETURN);
    for (size_t i = group; i < items->count && items->items[i].group == group; i++) {
        Item *item = &items->items[i];
        item->is_ours = true;
        item->is_implied |= item->is_temporary && !keeps_temporaries;
        claim_item(construct, plan, item);
    }
}

static bool is_attached_to_ours(const Construct *construct, const Item *item) {
    list_each (other, &construct->items)
        if (other->is_ours && has(other, MAP_ATTACH) &&
            (range_contains(item->range, other->range) ||
             range_contains(item->range, range_at(other->entry.begin, 1))))
            return true;
    return false;
}

static void claim_groups(Construct *construct, Plan *plan) {
    bool has_attachment = false;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        list_each (item, &construct->items) {
            if (item->is_ours || has(item, MAP_LITERAL | MAP_PRIVATE) ||
                !(item->is_root || touches_ours(construct, item) ||
                  (has_attachment && is_attached_to_ours(construct, item))))
                continue;
            claim_group(construct, plan, item->group);
            has_attachment |= has(item, MAP_ATTACH);
            has_grown = true;
        }
    }
}

static void add_entry_copies(const Construct *construct, const Plan *plan, const Item *item,
                             Copies *copies) {
    Block *block = acting_block(construct, item);
    if (!block || item->is_holder || has(item, MAP_ATTACH))
        return;
    Copy copy = copy_of(item, block);
    bool is_always = has(item, MAP_TO) && has(item, MAP_ALWAYS);
    if (is_always && item->shape.reason != REASON_GUESSED)
        copy.extent = COPY_ALL;
    if (is_always || copy.extent == COPY_CHANGES ||
        (has(item, MAP_TO) && block->reason == REASON_ADDED && !block_has_users(block) &&
         !block_is_new(block, plan) && fatweld_rt_host_has_changed(block, copy.range)))
        list_add(copies, copy);
    if (is_always && item->is_deep)
        fatweld_rt_add_holds(copies, record_of(construct, item), true, false);
    if (is_always && item->is_deep && construct->loose)
        fatweld_rt_add_holds(copies, construct->loose, true, false);
}

static void send_for_entry(Construct *construct, const Plan *plan) {
    Copies copies = {0};
    list_each (item, &construct->items)
        add_entry_copies(construct, plan, item, &copies);
    size_t kept = 0;
    list_each (copy, &copies)
        if (!block_is_new(copy->block, plan))
            copies.items[kept++] = *copy;
    copies.count = kept;
    fatweld_rt_send(construct->device, &copies);
}

static void count_entry(Construct *construct, Item *item) {
    Block *block = acting_block(construct, item);
    if (block && is_counted(item, block)) {
        block->users++;
        block->pinned += has(item, MAP_HOLD);
    }
    if (block && item->is_deep) {
        record_of(construct, item)->count++;
        block->roots++;
    }
    block = item->is_ours ? block_of(construct, item) : NULL;
    char *base = item->entry.base;
    if (item->is_ours && has(item, MAP_POINTER_AND_OBJECT))
        base = *(char **)base;
    item->on_device = block ? block_address(block, base) : base;
    if (!block && item->is_lookup && !has(item, MAP_POINTER_AND_OBJECT))
        item->is_ours = false;
}

void fatweld_rt_enter(Construct *construct) {
    Review review = {.plan.device = construct->device,
                     .is_for_kernel = construct->step == STEP_KERNEL,
                     .is_for_entry = construct->step == STEP_ENTER};
    fatweld_rt_settle_roots(construct);
    list_each (item, &construct->items)
        if (item->is_deep) {
            fatweld_rt_review_root(&review, item->range, &item->shape);
            review.needs_sending |= has(item, MAP_TO) || !item->shape.declared_size;
        }
    if (review.is_for_kernel)
        construct->loose = fatweld_rt_review_loose(&review);
    fatweld_rt_claim_findings(&review);
    claim_groups(construct, &review.plan);
    fatweld_rt_finish_review(&review);
    send_for_entry(construct, &review.plan);
    list_each (item, &construct->items)
        count_entry(construct, item);
    fatweld_rt_end_plan(&review.plan);
}
