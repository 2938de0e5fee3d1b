// The steps for any one image: read its graph, add what the host and the libraries contribute to
// it, decide which types are safe to share, and list the patches for those.
#include "weld/weld.h"

bool weld_image(Weld *weld, Arena *arena, Bytes code, const char *place, bool can_translate,
                Image *image, PlanImage *planned) {
    if (!image_read(arena, code, image, weld->diag))
        return fail_in(weld->diag, place);
    if (!image->runs_on_gpu)
        device_calls_add_to_graph(&weld->libraries, &image->graph);
    host_bindings_add_to_graph(&weld->host_bindings, &image->graph);
    ShareRules rules = {weld->mode, &weld->host,
                        .ignores_translators = weld->lacks_host_procedures || !can_translate};
    Decision decision = privacy_decide(&image->graph, &rules);
    privacy_warn(&image->graph, &decision, place, weld->diag);
    if (image->runs_on_gpu && decision.shared.count)
        plan_readable_types(&weld->plan, &image->graph);
    planned->size = image->code.size;
    return plan_edits(&weld->plan, image, planned, weld->diag) || fail_in(weld->diag, place);
}
