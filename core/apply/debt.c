#include "core/apply/debt.h"

#include "core/apply/tables.h"
#include "core/apply/trail.h"

#include <zstd.h>

/* judged_trx, has_statement, is_left_alone, trail_before, and the shapes, ending with the last. */
#define DEBT_TYPE "(tbbayaay)"

static void add_shape(GVariantBuilder *shapes, const struct schema *shape)
{
    g_variant_builder_add_value(shapes,
                                g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, shape->encoded->str,
                                                          shape->encoded->len, 1));
}

/* Compressed, since a wide table's own schema takes much of what MySQL's column can hold. */
static char *pack(GVariant *debt)
{
    size_t room = ZSTD_compressBound(g_variant_get_size(debt));
    g_autofree guchar *packed = g_malloc(room);
    size_t size = ZSTD_compress(packed, room, g_variant_get_data(debt), g_variant_get_size(debt),
                                ZSTD_CLEVEL_DEFAULT);

    g_assert(!ZSTD_isError(size));
    return g_base64_encode(packed, size);
}

/* Damaged text gives a debt without shapes. */
static GVariant *unpack(const char *text)
{
    gsize packed_size;
    g_autofree guchar *packed = g_base64_decode(text, &packed_size);
    size_t room = ZSTD_getFrameContentSize(packed, packed_size);
    void *bytes = room < G_MAXINT ? g_malloc(room) : NULL;
    size_t size = bytes != NULL ? ZSTD_decompress(bytes, room, packed, packed_size) : 0;

    return g_variant_ref_sink(g_variant_new_from_data(
        G_VARIANT_TYPE(DEBT_TYPE), bytes, ZSTD_isError(size) ? 0 : size, FALSE, g_free, bytes));
}

static char *encode(const struct applied_table *table, const struct schema *last)
{
    GVariantBuilder shapes;

    g_variant_builder_init(&shapes, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    for (guint i = 0; table->shapes != NULL && i < table->shapes->len; i++)
        add_shape(&shapes, table->shapes->pdata[i]);
    add_shape(&shapes, last);

    g_autoptr(GVariant) debt = g_variant_ref_sink(g_variant_new(
        "(tbb^ayaay)", GUINT64_TO_LE(table->judged_trx), table->has_statement, table->is_left_alone,
        table->trail_before != NULL ? table->trail_before : "", &shapes));
    return pack(debt);
}

int debt_record(struct worker *worker, struct applied_table *table, const struct schema *last,
                struct error *error)
{
    struct copy_state old = table->state;

    table->state.debt = encode(table, last);
    return ledger_set_state(worker->ledger, &old, &table->state, error);
}

/* Returns NULL if there is none, or one cannot be read. */
static GPtrArray *decode_shapes(GVariant *encoded)
{
    g_autoptr(GPtrArray) shapes = g_ptr_array_new_with_free_func(schema_unref);

    for (gsize i = 0; i < g_variant_n_children(encoded); i++) {
        g_autoptr(GVariant) bytes = g_variant_get_child_value(encoded, i);
        struct schema *shape =
            schema_decode((struct slice){g_variant_get_data(bytes), g_variant_get_size(bytes)});
        if (shape == NULL)
            return NULL;
        g_ptr_array_add(shapes, shape);
    }
    return shapes->len > 0 ? g_steal_pointer(&shapes) : NULL;
}

static int recall(struct worker *worker, struct applied_table *table, struct error *error)
{
    g_autoptr(GVariant) debt = unpack(table->state.debt);
    g_autoptr(GVariant) shapes = NULL;
    g_autofree char *trail = NULL;
    gboolean has_statement;
    gboolean is_left_alone;
    guint64 trx;

    g_variant_get(debt, "(tbb^ay@aay)", &trx, &has_statement, &is_left_alone, &trail, &shapes);
    table->shapes = decode_shapes(shapes);
    if (table->shapes == NULL) {
        error_set(error, EBADMSG, "the target's record of the copy of %s.%s is damaged",
                  table->state.namespace, table->state.name);
        return error_hint(error, "choose another source_id, with `copy = replace`");
    }
    table->newest = g_ptr_array_steal_index(table->shapes, table->shapes->len - 1);
    if (table->shapes->len == 0)
        g_clear_pointer(&table->shapes, g_ptr_array_unref);
    table->judged_trx = GUINT64_FROM_LE(trx);
    table->has_statement = has_statement;
    table->is_left_alone = is_left_alone;
    g_ptr_array_add(worker->unsettled, table);
    return trail_take(worker, table, &(struct event){.trail = trail}, error);
}

int debt_recall_all(struct worker *worker, struct error *error)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);

    for (GList *each = tables; each != NULL; each = each->next) {
        struct applied_table *table = each->data;
        if (table->state.debt != NULL && recall(worker, table, error) != 0)
            return -1;
    }
    return 0;
}

int debt_clear(struct worker *worker, struct applied_table *table, struct error *error)
{
    struct copy_state state = table->state;

    state.debt = NULL;
    if (table->is_stored && table->state.debt != NULL)
        return table_store_state(worker, table, &state, false, error);
    g_clear_pointer(&table->state.debt, g_free);
    return 0;
}
