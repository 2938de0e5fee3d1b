// Keeps a root's record true.
//
// A record is true while the host's descriptors are as it last saw them, and nobody else has
// removed its blocks or rewritten their slots. Otherwise the root is walked again. The record then
// keeps the blocks that it still leads to, with whatever the device has written there, and lets go
// of the others before it claims new ones: malloc may have given their addresses out again.
#include "runtime/maps/records.h"

enum {
    OUT_OF_DATE = 1, // as a record's true_at, which is before any real time
};

Record *fatweld_rt_find_record(Device *device, Range root) {
    Node *node = fatweld_rt_tree_from(&device->records, root);
    return node && range_equals(node->range, root) ? (Record *)node : NULL;
}

static bool is_true(Device *device, Record *record) {
    if (record->true_at == OUT_OF_DATE)
        return false;
    if (record->true_at < device->moved_at)
        list_each (hold, &record->holds)
            if (hold->block->moved_at > record->true_at)
                return false;
    if (!fatweld_rt_checks_hold(device, &record->checks))
        return false;
    record->true_at = ++device->clock;
    return true;
}

// One object may be mapped as itself and as a polymorphic argument. The first of them decides what
// flang is taken to follow.
static bool takes_new_shape(Record *record, const Shape *shape) {
    bool is_other = shape->strided || record->shape.strided ||
                    (shape->type && record->shape.type && shape->type != record->shape.type);
    if (is_other)
        record->shape = *shape;
    return is_other;
}

Record *fatweld_rt_review_root(Review *review, Range root, const Shape *shape) {
    Device *device = review->plan.device;
    Record *record = fatweld_rt_find_record(device, root);
    if (!record) {
        record = fatweld_rt_zeroed(sizeof *record);
        record->node.range = root;
        record->shape = *shape;
        fatweld_rt_tree_add(&device->records, &record->node);
    } else if (!record->true_at) { // the construct names it twice
        return record;
    }
    list_add(&review->roots, record);
    if (record->true_at && !takes_new_shape(record, shape) &&
        !(review->is_for_entry && record->has_late_leads) && is_true(device, record))
        return record;
    record->true_at = 0;
    list_add(&review->revisions, (Revision){.record = record});
    return record;
}

static void release(Device *device, Hold hold) {
    hold.block->holds--;
    fatweld_rt_collect_block(device, hold.block);
}

static void note_holds(Visited *visited, const Record *record) {
    visited->lists_all |= record->holds.count != 0;
    list_each (hold, &record->holds)
        if (held_block(hold))
            fatweld_rt_find_visit(visited, hold->range, NULL)->level = hold->level;
}

// Not before all the roots are known, since one may have taken over an allocation from another.
static void walk_once(Review *review) {
    list_each (revision, &review->revisions)
        note_holds(&review->visited, revision->record);
    list_each (revision, &review->revisions) {
        Record *record = revision->record;
        free(revision->findings.claims.items);
        free(revision->findings.descriptors.items);
        revision->findings =
            fatweld_rt_walk(review->plan.device, &review->visited, record->node.range,
                            &record->shape, record->count && !review->is_for_entry);
        free(record->loose.items);
        free(record->checks.bytes.items);
        record->loose = revision->findings.loose;
        record->checks = revision->findings.checks;
        record->has_late_leads = revision->findings.has_late_leads;
    }
}

// A pointer into a new allocation may have the very range that it had in the old one. That must not
// keep the old block, so every hold on a lost allocation goes. Returns whether a pointer had one.
static bool release_lost_allocations(Review *review, Record *record) {
    Device *device = review->plan.device;
    uint64_t visit = ++device->clock;
    list_each (hold, &record->holds)
        if (hold->is_allocation && range_equals(hold->range, hold->block->node.range) &&
            !fatweld_rt_find_visit(&review->visited, hold->range, NULL)->is_allocation)
            hold->block->visit = visit;
    bool was_reached = false;
    size_t kept = 0;
    list_each (hold, &record->holds)
        if (hold->block->visit != visit || hold == record->holds.items) {
            record->holds.items[kept++] = *hold;
        } else {
            was_reached |= fatweld_rt_find_visit(&review->visited, hold->range, NULL)->walk != 0;
            release(device, *hold);
        }
    record->holds.count = kept;
    return was_reached;
}

static void walk_roots(Review *review) {
    if (review->is_walked)
        return;
    review->is_walked = true;
    walk_once(review);
    bool was_misled = false;
    list_each (revision, &review->revisions)
        was_misled |= release_lost_allocations(review, revision->record);
    if (!was_misled)
        return;
    free(review->visited.visits);
    review->visited = (Visited){0};
    walk_once(review);
}

static void add_leads(Leads *leads, const Record *record) {
    list_each (lead, &record->loose)
        list_add(leads, *lead);
}

// A target that is itself a mapped root need not be walked, but its own loose leads count too.
static void stop_at_records(Device *device, Leads *leads) {
    uint64_t start = ++device->clock;
    for (size_t i = 0; i < leads->count; i++) {
        Record *record =
            fatweld_rt_find_record(device, descriptor_span(leads->items[i].descriptor));
        if (!record)
            continue;
        bool is_seen = !record->true_at || record->true_at > start;
        leads->items[i].is_shallow = is_seen || is_true(device, record);
        if (!is_seen && leads->items[i].is_shallow)
            add_leads(leads, record);
    }
}

Record *fatweld_rt_review_loose(Review *review) {
    walk_roots(review);
    Leads leads = {0};
    list_each (root, &review->roots)
        add_leads(&leads, *root);
    if (!leads.count)
        return NULL;
    stop_at_records(review->plan.device, &leads);
    Record *record = fatweld_rt_zeroed(sizeof *record);
    Findings findings = fatweld_rt_walk_loose(review->plan.device, &review->visited, &leads);
    record->checks = findings.checks;
    list_add(&review->revisions, (Revision){record, .findings = findings});
    free(leads.items);
    return record;
}

static void release_unreached(Review *review, Record *record) {
    size_t kept = 0;
    list_each (hold, &record->holds)
        if (fatweld_rt_find_visit(&review->visited, hold->range, NULL)->walk)
            record->holds.items[kept++] = *hold;
        else
            release(review->plan.device, *hold);
    record->holds.count = kept;
}

void fatweld_rt_claim_findings(Review *review) {
    walk_roots(review);
    list_each (revision, &review->revisions)
        release_unreached(review, revision->record);
    list_each (revision, &review->revisions) {
        bool is_new = !revision->record->count;
        list_each (claim, &revision->findings.claims) {
            claim->is_brief = review->is_for_kernel && is_new;
            claim->needs_sending = review->needs_sending;
            if (!is_new || !review->only_looks)
                fatweld_rt_claim(&review->plan, *claim);
        }
        list_each (place, &revision->findings.descriptors)
            list_add(&review->plan.slots, (PlannedSlot){*place, NULL});
    }
}

// A loose pointer into the record's own blocks is attached for as long as the record is true.
static void drop_settled_leads(Device *device, Record *record) {
    uint64_t visit = ++device->clock;
    list_each (hold, &record->holds)
        hold->block->visit = visit;
    size_t kept = 0;
    list_each (lead, &record->loose) {
        Block *block = block_containing(device, descriptor_span(lead->descriptor));
        if (!block || block->visit != visit)
            record->loose.items[kept++] = *lead;
    }
    record->loose.count = kept;
}

static uint32_t level_of(Review *review, const Record *record, Range range) {
    if (!record->count)
        return 1;
    uint32_t level = fatweld_rt_find_visit(&review->visited, range, NULL)->level;
    return !level                  ? record->count + review->is_for_entry
           : level < record->count ? level
                                   : record->count;
}

// A block with a snapshot may have been made for a dead target, whose memory is now in use again.
static void take_holds(Review *review, Revision *revision, Copies *changes) {
    const Plan *plan = &review->plan;
    Record *record = revision->record;
    revision->old_holds = record->holds;
    record->holds = (Holds){0};
    list_reserve(&record->holds, revision->findings.claims.count);
    list_each (claim, &revision->findings.claims) {
        Block *block = block_touching(plan->device, claim->range);
        if (!block)
            continue;
        Range range = range_common(claim->range, block->node.range);
        block->holds++;
        list_add(&record->holds, (Hold){block, range, level_of(review, record, claim->range),
                                        claim->is_allocation});
        if (block->snapshot && !block_is_new(block, plan) &&
            (claim->reason < REASON_POINTED_AT || block->reason == REASON_GUESSED))
            list_add(changes, (Copy){block, range, COPY_CHANGES});
    }
}

void fatweld_rt_finish_review(Review *review) {
    Device *device = review->plan.device;
    fatweld_rt_carry_out(&review->plan);
    Copies changes = {0};
    list_each (revision, &review->revisions)
        take_holds(review, revision, &changes);
    fatweld_rt_send(device, &changes);
    list_each (revision, &review->revisions) {
        list_each (hold, &revision->old_holds)
            release(device, *hold);
        free(revision->old_holds.items);
        free(revision->findings.claims.items);
        free(revision->findings.descriptors.items);
        if (revision->record->loose.count)
            drop_settled_leads(device, revision->record);
        revision->record->true_at = ++device->clock;
    }
    free(review->revisions.items);
    free(review->visited.visits);
    free(review->roots.items);
}

Record *fatweld_rt_split_record(Record *record) {
    Record *part = NULL;
    size_t kept = 0;
    list_each (hold, &record->holds)
        if (hold->level <= record->count) {
            record->holds.items[kept++] = *hold;
        } else {
            part = part ? part : fatweld_rt_zeroed(sizeof *part);
            list_add(&part->holds, *hold);
        }
    record->holds.count = kept;
    record->true_at = part ? OUT_OF_DATE : record->true_at;
    return part;
}

void fatweld_rt_end_record(Device *device, Record *record) {
    if (record->node.range.begin)
        fatweld_rt_tree_remove(&device->records, &record->node);
    list_each (hold, &record->holds) {
        while (hold->block->successor) {
            Hold outgrown = *hold;
            hold->block = outgrown.block->successor;
            hold->block->holds++;
            release(device, outgrown);
        }
        hold->block->leaving++;
    }
}

void fatweld_rt_free_record(Device *device, Record *record) {
    list_each (hold, &record->holds) {
        hold->block->leaving--;
        release(device, *hold);
    }
    free(record->holds.items);
    free(record->loose.items);
    free(record->checks.bytes.items);
    free(record);
}
