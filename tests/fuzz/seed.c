#include "tests/fuzz/seed.h"

enum {
    LARGEST_SEED = 16 << 10,
    MOST_SEEDS = 1500 /* for a fuzzer, from one thread */
};

void seed_add(struct seed *seed, struct slice part)
{
    if (seed->parts == NULL)
        seed->parts = g_string_new(NULL);
    if (seed->parts->len > LARGEST_SEED)
        return;
    bytes_put(seed->parts, part.data, MIN(part.length, LARGEST_SEED));
    bytes_put_literal(seed->parts, PART_END);
}

void seed_set_context(struct seed *seed, struct slice part)
{
    if (seed->context == NULL)
        seed->context = g_string_new(NULL);
    bytes_put(g_string_truncate(seed->context, 0), part.data, part.length);
}

void seed_save(struct seed *seed, unsigned variant, size_t most_kept)
{
    if (seed->parts == NULL)
        return;
    if (seed->parts->len <= LARGEST_SEED && seed->count++ < MOST_SEEDS) {
        g_autoptr(GString) input = g_string_new(NULL);
        bytes_put_byte(input, (int)variant);
        bytes_put_slice(input, slice_of(seed->parts));

        g_autofree char *name =
            g_compute_checksum_for_data(G_CHECKSUM_SHA1, (guchar *)input->str, input->len);
        g_autofree char *path = g_build_filename(g_getenv("FUZZ_SEEDS"), seed->fuzzer, name, NULL);
        g_file_set_contents_full(path, input->str, (gssize)input->len, G_FILE_SET_CONTENTS_NONE,
                                 0644, NULL);
    }
    if (seed->parts->len <= most_kept)
        return;
    g_string_truncate(seed->parts, 0);
    if (seed->context != NULL)
        seed_add(seed, slice_of(seed->context));
}
