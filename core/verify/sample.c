#include "core/verify/sample.h"

#include "core/model/render.h"

enum {
    /* A target without a unique index may have any number of rows with one key. */
    MOST_KEPT_ROWS = 4 * MOST_LISTED_ROWS
};

struct sample {
    GHashTable *keys; /* their hashes */
    GHashTable *rows; /* a row's hash -> GBytes */
    uint64_t lines;   /* that the listing would have with them */
    uint64_t bytes;
};

struct sample *sample_new(const struct listing *listing)
{
    struct sample *sample = g_new(struct sample, 1);

    *sample = (struct sample){
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_bytes_unref),
        listing->count, listing->lines->len};
    return sample;
}

void sample_free(struct sample *sample)
{
    if (sample == NULL)
        return;
    g_hash_table_unref(sample->keys);
    g_hash_table_unref(sample->rows);
    g_free(sample);
}

static bool has_room(uint64_t lines, uint64_t bytes)
{
    return lines < MOST_LISTED_ROWS && bytes < MOST_LISTED_BYTES;
}

void sample_want(struct sample *sample, const struct weight *weights, size_t count)
{
    if (!has_room(sample->lines, sample->bytes))
        return;
    g_hash_table_add(sample->keys, g_memdup2(&weights->key, sizeof weights->key));
    sample->lines++;
    for (size_t i = 0; i < count; i++)
        sample->bytes += weights[i].size;
}

void sample_offer(struct sample *sample, struct weight weight, struct slice row)
{
    if (g_hash_table_contains(sample->keys, &weight.key) &&
        g_hash_table_size(sample->rows) < MOST_KEPT_ROWS &&
        !g_hash_table_contains(sample->rows, &weight.row))
        g_hash_table_insert(sample->rows, g_memdup2(&weight.row, sizeof weight.row),
                            g_bytes_new(row.data, row.length));
}

static void put_row(const struct schema *schema, GBytes *row, bool key_only, GString *out)
{
    if (row == NULL || (key_only && !schema->has_key))
        bytes_put_literal(out, "null");
    else
        render_row(schema, (struct slice){g_bytes_get_data(row, NULL), g_bytes_get_size(row)},
                   key_only, out);
}

static void put_line(const struct projection *projection, GBytes *source, GBytes *target,
                     GString *out)
{
    bytes_put_byte(out, '{');
    bytes_put(out, projection->from->json_table.data, projection->from->json_table.length);
    put_row(projection->to, source != NULL ? source : target, true,
            g_string_append(out, ",\"key\":"));
    put_row(projection->to, source, false, g_string_append(out, ",\"source\":"));
    put_row(projection->to, target, false, g_string_append(out, ",\"target\":"));
    bytes_put_literal(out, "}\n");
}

/* Goes through one side's rows, each as often as it counts. */
struct side {
    const struct weight *at;
    const struct weight *end;
    int64_t sign;
    int64_t taken; /* of the one that it is at */
};

static const struct weight *side_next(struct side *side)
{
    for (; side->at < side->end; side->at++, side->taken = 0) {
        if (side->taken++ < side->sign * side->at->count)
            return side->at;
    }
    return NULL;
}

void sample_list(const struct sample *sample, const struct projection *projection,
                 const struct weight *weights, size_t count, struct listing *listing)
{
    struct side sources = {weights, weights + count, .sign = 1};
    struct side targets = {weights, weights + count, .sign = -1};

    for (; has_room(listing->count, listing->lines->len); listing->count++) {
        const struct weight *source = side_next(&sources);
        const struct weight *target = side_next(&targets);
        GBytes *one = source != NULL ? g_hash_table_lookup(sample->rows, &source->row) : NULL;
        GBytes *other = target != NULL ? g_hash_table_lookup(sample->rows, &target->row) : NULL;
        if ((one == NULL && other == NULL) || (source != NULL && one == NULL) ||
            (target != NULL && other == NULL))
            return;
        put_line(projection, one, other, listing->lines);
    }
}
