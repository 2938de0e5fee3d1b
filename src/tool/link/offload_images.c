// Plans the patches for the OpenMP images that clang's device link has put among the inputs. Each
// patched image gets a symbol, by which the table points to it.
#include "container/editable.h"
#include "link/finished_code.h"

static bool plan_container(Weld *weld, Additions *additions, Unit *unit, const Container *container,
                           OpenmpCells *cells) {
    const ElfSection *section = container->section;
    bool is_partial = text_equal(section->name, OFFLOAD_PARTIAL_SECTION);
    vec_each (image, container_images(container)) {
        PlanImage planned;
        if (!weld_openmp_image(weld, image, is_partial ? NULL : cells, &planned))
            return false;
        if (!planned.edits.count)
            continue;
        planned.symbol = additions_name_place(additions, unit, section,
                                              (uint64_t)(image->image.data - section->bytes.data));
        vec_push(weld->arena, &weld->plan.images, planned);
    }
    return true;
}

bool offload_images_plan(Weld *weld, Additions *additions, const Units *taken) {
    OpenmpCells cells = {0};
    vec_each (unit, taken) {
        Containers containers;
        if (!unit_find_containers(weld->arena, *unit, &offload_format, &containers, weld->diag))
            return false;
        vec_each (container, &containers)
            if (container_images(*container) && !(*container)->is_relocatable &&
                !plan_container(weld, additions, *unit, *container, &cells))
                return false;
    }
    weld_openmp_cells(weld, &cells);
    return true;
}
