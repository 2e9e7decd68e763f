#include "core/service/rowset.h"

#include "core/base/lock.h"
#include "core/base/real.h"
#include "core/model/decimal.h"
#include "core/rules/portable.h"
#include "core/service/given.h"

#include <xxhash.h>

enum {
    FIRST_CAPACITY = 16,
    KEPT_BYTES = 64 << 10,
    SLACK_BYTES = 1 << 20
};

struct row_index {
    char *columns;
    GArray *places; /* guint */
    uint64_t mask;
    _Atomic uint32_t *heads;
    uint32_t *nexts;
    struct row_index *later;
};

struct rowset *rowset_new(size_t width)
{
    struct rowset *rows = g_atomic_rc_box_new0(struct rowset);

    rows->width = width;
    g_mutex_init(&rows->lock);
    return rows;
}

struct rowset *rowset_ref(struct rowset *rows)
{
    return g_atomic_rc_box_acquire(rows);
}

static void drop_indexes(struct rowset *rows)
{
    for (struct row_index *index; (index = rows->indexes) != NULL; g_free(index)) {
        rows->indexes = index->later;
        g_free(index->columns);
        g_array_unref(index->places);
        g_free(index->heads);
        g_free(index->nexts);
    }
}

static void clear(void *data)
{
    struct rowset *rows = data;

    drop_indexes(rows);
    arena_clear(&rows->texts);
    g_free(rows->cells);
    g_free(rows->deaths);
    g_mutex_clear(&rows->lock);
}

void rowset_unref(struct rowset *rows)
{
    if (rows != NULL)
        g_atomic_rc_box_release_full(rows, clear);
}

void rowset_empty(struct rowset *rows)
{
    drop_indexes(rows);
    arena_empty(&rows->texts);
    rows->count = 0;
    if (rows->capacity * rows->width * sizeof(struct datum) > KEPT_BYTES) {
        g_clear_pointer(&rows->cells, g_free);
        rows->capacity = 0;
    }
}

size_t rowset_size(const struct rowset *rows)
{
    return rows->texts.size + rows->count * rows->width * sizeof(struct datum);
}

static bool to_number(const struct datum *value, double *number)
{
    struct slice text = datum_text(value);
    int64_t integer;

    if (value->type == TYPE_BOOLEAN && value->array_delimiter == 0)
        text = slice_of_text(*text.data == 't' ? "1" : "0");
    if (given_to_integer(text, &integer)) {
        *number = (double)integer;
        return true;
    }
    while (text.length > 0 && g_ascii_isspace(*text.data))
        text = (struct slice){text.data + 1, text.length - 1};
    while (text.length > 0 && g_ascii_isspace(text.data[text.length - 1]))
        text.length--;
    if (decimal_parse(text).class != DECIMAL_FINITE)
        return false;
    *number = real_read_double(text) + 0.0; /* which drops the sign of a zero */
    return true;
}

uint64_t row_index_hash(uint64_t hash, const struct datum *value)
{
    double number;

    if (value->data != NULL && to_number(value, &number))
        return XXH3_64bits_withSeed(&number, sizeof number, hash);
    return XXH3_64bits_withSeed(value->data, value->length, hash);
}

static void index_row(struct row_index *index, const struct rowset *rows, uint32_t number)
{
    uint64_t hash = 0;

    for (guint i = 0; i < index->places->len; i++)
        hash =
            row_index_hash(hash, rowset_row(rows, number) + g_array_index(index->places, guint, i));
    index->nexts[number] = row_index_first(index, hash);
    atomic_store_explicit(&index->heads[hash & index->mask], number + 1, memory_order_release);
}

uint32_t row_index_first(const struct row_index *index, uint64_t hash)
{
    return atomic_load_explicit(&index->heads[hash & index->mask], memory_order_acquire);
}

uint32_t row_index_next(const struct row_index *index, uint32_t found)
{
    return index->nexts[found - 1];
}

static const struct row_index *find_index(struct rowset *rows, const char *columns)
{
    const struct row_index *index = rows->indexes;

    while (index != NULL && strcmp(index->columns, columns) != 0)
        index = index->later;
    return index;
}

static const struct row_index *build_index(struct rowset *rows, const char *columns)
{
    size_t room = MAX(rows->deaths != NULL ? rows->capacity : rows->count, 1);
    size_t heads = (size_t)1 << g_bit_storage(room);
    struct row_index *index = g_new(struct row_index, 1);

    *index = (struct row_index){g_strdup(columns),
                                g_array_new(FALSE, FALSE, sizeof(guint)),
                                heads - 1,
                                g_malloc0_n(heads, sizeof *index->heads),
                                g_new(uint32_t, room),
                                rows->indexes};
    for (char *at = index->columns; *at != '\0'; at++)
        g_array_append_vals(index->places, &(guint){(guint)g_ascii_strtoull(at, &at, 10)}, 1);
    for (uint32_t i = 0; i < rows->count; i++)
        index_row(index, rows, i);
    rows->indexes = index;
    return index;
}

const struct row_index *rowset_index(struct rowset *rows, const char *columns, bool may_build)
{
    const struct row_index *index = find_index(rows, columns);

    if (index != NULL || !may_build)
        return index;

    LOCK_FOR_BLOCK(&rows->lock);
    index = find_index(rows, columns);
    return index != NULL ? index : build_index(rows, columns);
}

struct datum rowset_copy_value(struct arena *texts, struct datum value)
{
    if (value.data != NULL && value.type == TYPE_MONEY && value.array_delimiter == 0) {
        g_autoptr(GString) amount = g_string_new(NULL);
        portable_put(&(struct column){.type = TYPE_MONEY}, datum_text(&value), amount);
        return datum_of(TYPE_DECIMAL, arena_copy(texts, slice_of(amount)));
    }
    if (value.data != NULL)
        value.data = arena_copy(texts, datum_text(&value)).data;
    return value;
}

void rowset_add(struct rowset *rows, const struct datum *row)
{
    if (rows->count == rows->capacity) {
        rows->capacity = MAX(2 * rows->capacity, FIRST_CAPACITY);
        rows->cells = g_renew(struct datum, rows->cells, rows->capacity * MAX(rows->width, 1));
    }
    for (size_t i = 0; i < rows->width; i++)
        rows->cells[rows->count * rows->width + i] = rowset_copy_value(&rows->texts, row[i]);

    LOCK_FOR_BLOCK(&rows->lock);
    for (struct row_index *index = rows->indexes; index != NULL; index = index->later)
        index_row(index, rows, rows->count);
    rows->count++;
}

bool rowset_make_room(struct rowset **rows)
{
    struct rowset *old = *rows;

    if (old->count < old->capacity && rowset_size(old) < 2 * old->size_when_made + SLACK_BYTES)
        return false;

    struct rowset *new = *rows = rowset_new(old->width);
    new->capacity = FIRST_CAPACITY;
    for (uint32_t i = 0; i < old->count; i++)
        new->capacity += old->deaths[i] == 0 ? 2 : 0;
    new->cells = g_new(struct datum, new->capacity *MAX(new->width, 1));
    new->deaths = g_malloc0_n(new->capacity, sizeof *new->deaths);
    for (uint32_t i = 0; i < old->count; i++) {
        if (old->deaths[i] == 0)
            rowset_add(new, rowset_row(old, i));
    }
    for (const struct row_index *index = old->indexes; index != NULL; index = index->later)
        build_index(new, index->columns);
    new->size_when_made = rowset_size(new);
    rowset_unref(old);
    return true;
}
