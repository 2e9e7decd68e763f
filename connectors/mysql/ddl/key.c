/* Which of a table's indexes is its key. */
#include "connectors/mysql/ddl/ddl.h"

/* The servers sort indexes in this order, and take the first for the key if it is good enough. */
enum index_rank {
    RANK_PRIMARY,
    RANK_GOOD_ENOUGH,
    RANK_PREFIXED,
    RANK_NULLABLE,
    RANK_NULLABLE_PREFIXED,
    RANK_LAST,
};

/* MariaDB keeps a hash for what is too long to index. `width` stands in for an unknown charset's.
 */
static bool is_hashed(const struct definition *table, const struct table_index *index,
                      unsigned width)
{
    uint64_t bytes = 0;

    if (g_strcmp0(table->engine, "memory") == 0)
        return false;
    for (guint i = 0; i < index->parts->len; i++) {
        const struct field *field = ddl_field_of(table, ddl_part_at(index, i));
        uint64_t length = ddl_part_at(index, i)->prefix;
        if (field == NULL ||
            (length == 0 && (ddl_is_long_text(field->type) || ddl_is_blob(field->type))))
            return true;
        length = length > 0 ? length : field->length;
        if (field->type >= FIELD_CHAR && field->type <= FIELD_LONGTEXT)
            length *= field->collation != NULL ? ddl_character_width(field->collation) : width;
        bytes += length;
    }
    return index->is_hashed || bytes > (g_strcmp0(table->engine, "myisam") == 0 ? 1000 : 3072);
}

struct ranking {
    const struct definition *table;
    bool is_mariadb;
};

static enum index_rank rank(const struct ranking *ranking, const struct table_index *index)
{
    bool is_nullable = false;
    bool is_prefixed = false;

    if (index->kind != INDEX_UNIQUE)
        return index->kind == INDEX_PRIMARY ? RANK_PRIMARY : RANK_LAST;
    if (ranking->is_mariadb && is_hashed(ranking->table, index, 1))
        return RANK_LAST;
    for (guint i = 0; i < index->parts->len; i++) {
        const struct field *field = ddl_field_of(ranking->table, ddl_part_at(index, i));
        is_nullable |= field == NULL || !field->not_null || field->is_virtual;
        is_prefixed |= ddl_part_at(index, i)->prefix > 0;
    }
    if (is_nullable)
        return is_prefixed ? RANK_NULLABLE_PREFIXED : RANK_NULLABLE;
    return is_prefixed ? RANK_PREFIXED : RANK_GOOD_ENOUGH;
}

static int compare_ranks(const void *a, const void *b, void *ranking)
{
    return (int)rank(ranking, *(struct table_index *const *)a) -
           (int)rank(ranking, *(struct table_index *const *)b);
}

/* NULL unless the first index is good enough for a key. */
static const struct table_index *find_key(const struct ranking *ranking)
{
    for (guint i = 0; i < ranking->table->indexes->len; i++) {
        const struct table_index *index = ranking->table->indexes->pdata[i];
        if (index->kind != INDEX_PERIOD)
            return rank(ranking, index) <= RANK_GOOD_ENOUGH ? index : NULL;
    }
    return NULL;
}

/* MariaDB leaves the order alone unless an index is added, or the key is no longer good enough. */
static bool is_sorted_anew(const struct ddl_plan *plan, const struct definition *old,
                           const struct ranking *ranking)
{
    bool had_key = false;

    if (plan->is_shown)
        return false;
    for (guint i = 0; i < old->fields->len; i++)
        had_key |= fields_at(old->fields, i)->key_rank > 0;
    return !ranking->is_mariadb || plan->indexes->len > 0 || plan->foreign_keys->len > 0 ||
           (had_key && find_key(ranking) == NULL);
}

bool ddl_choose_key(const struct ddl_plan *plan, const struct definition *old,
                    struct definition *table)
{
    bool is_mariadb = plan->text->server->is_mariadb;
    struct ranking ranking = {table, is_mariadb};

    for (guint i = 0; i < table->fields->len; i++)
        fields_at(table->fields, i)->key_rank = 0;
    if (is_sorted_anew(plan, old, &ranking))
        g_ptr_array_sort_with_data(table->indexes, compare_ranks, &ranking);

    const struct table_index *key = find_key(&ranking);
    if (key == NULL)
        return !table->has_doubtful_indexes;
    for (guint i = 0; i < key->parts->len; i++)
        ddl_field_of(table, ddl_part_at(key, i))->key_rank = i + 1;
    return key->kind == INDEX_PRIMARY ||
           !(table->has_doubtful_indexes || (is_mariadb && is_hashed(table, key, 4)));
}
