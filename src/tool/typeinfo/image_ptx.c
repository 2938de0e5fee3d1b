// Patching PTX writes the host's address, as a number, over each use of the descriptor's name.
// Names that are shorter than such a number get spaces after them, so the text is valid either way.
#include "typeinfo/image.h"
#include "typeinfo/ptx_graph.h"

// Before PTX 7.3, only a name may stand in the masks that split an address into bytes.
enum {
    FIRST_PTX_WITH_MASKED_NUMBERS = 73,
};

static const uint8_t *end_of(const Bytes *token) {
    return token->data + token->size;
}

static void add_site(Image *image, PtxEditor *editor, const Node *descriptor, const Bytes *first,
                     const Bytes *last) {
    ptx_editor_copy_up_to(editor, first->data);
    uint64_t offset = editor->new.size;
    ptx_editor_copy_up_to(editor, end_of(last));
    while (editor->new.size - offset < TABLE_TEXT_WIDTH)
        buffer_add(&editor->new, " ", 1);
    vec_push(image->graph.arena, &image->sites,
             (Site){descriptor, TABLE_WRITE_TEXT, offset, editor->new.size - offset});
}

// A body never starts a declaration, so the tokens just before one of its names exist.
static void add_sites(Image *image, PtxEditor *editor, const Ptx *ptx, PtxTokens body) {
    for (const Bytes *token = body.first; token != body.end; token++) {
        Node *descriptor = ptx_graph_find_descriptor(&image->graph, token);
        if (!descriptor || bytes_equal(token[-1], "[")) // a field, which the device's copy holds
            continue;
        bool is_generic = bytes_equal(token[-2], "generic") && token + 1 != body.end;
        const Bytes *first = is_generic ? token - 2 : token;
        if (bytes_equal(first[-1], "(") &&
            ptx->header.major * 10 + ptx->header.minor < FIRST_PTX_WITH_MASKED_NUMBERS)
            descriptor->fixed_because = "PTX this old cannot hold its address as a number; build a "
                                        "cubin for each GPU you use";
        else
            add_site(image, editor, descriptor, first, is_generic ? token + 1 : token);
    }
}

bool image_read_ptx(Image *image, Diag *diag) {
    Arena *arena = image->graph.arena;
    Ptx ptx;
    if (!ptx_read(arena, image->code, &ptx, diag))
        return false;
    image->graph = ptx_graph_build(arena, &ptx);
    PtxEditor editor = ptx_editor(arena, image->code);
    vec_each (declaration, &ptx.declarations) {
        Node *node = graph_find(&image->graph, declaration->name);
        if (node->type_info == TYPE_INFO_DESCRIPTOR && !ptx_has_word(declaration, ".global"))
            node->fixed_because = "its descriptor is not in global memory; declare it __device__";
        add_sites(image, &editor, &ptx, declaration->body);
    }
    image->code = ptx_editor_finish(&editor);
    return true;
}
