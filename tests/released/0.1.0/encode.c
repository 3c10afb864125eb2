/* Encodes a file of rows as amplitudes, from C.
 *
 *     cc encode.c $(pkg-config --cflags --libs qdp) -o encode
 *     ./encode digits.csv label digits.dlpack */
#include <qdp.h>
#include <stdio.h>

/* Whatever has been acquired when a step fails is released in one place. */
typedef struct {
    qdp_source *source;
    qdp_recipe *recipe;
    qdp_stream *stream;
    qdp_buffer *rows, *states;
} handles;

static qdp_status encode(handles *held, const char *input, const char *label, const char *output,
                         qdp_error *err) {
    const qdp_source_options options = {.label = &(qdp_column){.name = label}};
    QDP_TRY(qdp_source_open(input, &options, &held->source, err));
    QDP_TRY(qdp_source_load(held->source, -1, NULL, &held->rows, err));

    qdp_device *device = NULL;
    qdp_encoder *encoder = NULL; /* borrowed from the recipe */
    const int64_t width = qdp_source_describe(held->source)->width;
    QDP_TRY(qdp_device_open(NULL, &device, err));
    QDP_TRY(qdp_recipe_create("{\"encoding\": \"amplitude\"}", NULL, &held->recipe, err));
    QDP_TRY(qdp_recipe_encoder(held->recipe, device, width, &encoder, err));

    /* With a stream the encode is only enqueued. Saving waits for it, and raises a bad row. */
    QDP_TRY(qdp_stream_open(device, 0, &held->stream, err));
    const qdp_encode_options how = {.call = {.stream = held->stream}, .origin = input};
    QDP_TRY(qdp_encode(encoder, held->rows, &how, &held->states, err));
    QDP_TRY(qdp_save(output, NULL, held->states, err));

    printf("%s states on %s\n", qdp_format_shape(qdp_buffer_layout(held->states)->shape).text,
           qdp_device_name(device));
    return QDP_OK;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: encode INPUT LABEL-COLUMN OUTPUT\n");
        return 2;
    }
    handles held = {0};
    qdp_error err;
    const qdp_status status = encode(&held, argv[1], argv[2], argv[3], &err);
    if (status != QDP_OK) fprintf(stderr, "encode: %s\n", err.text);
    qdp_buffer_release(held.states);
    qdp_buffer_release(held.rows);
    qdp_stream_release(held.stream);
    qdp_recipe_release(held.recipe);
    qdp_source_close(held.source);
    return status == QDP_OK ? 0 : 1;
}
