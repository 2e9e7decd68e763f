#include "connectors/mysql/source/merge.h"

/* The server is asked about it only once there is a table that could be a part. */
struct whole {
    const struct table_name *name;
    const struct definition *definition; /* NULL if it is gone or hidden */
    struct definition *fetched;
    bool is_looked_up;
};

static const struct definition *known_as(const struct table_register *tables,
                                         const struct table_name *name)
{
    const struct known_table *known =
        dictionary_get(&tables->dictionary, name->database, name->name);

    return known != NULL ? known->definition : NULL;
}

static int look_up(struct table_register *tables, struct whole *whole, struct error *error)
{
    struct error refusal = {0};

    whole->is_looked_up = true;
    whole->definition = known_as(tables, whole->name);
    if (whole->definition != NULL)
        return 0;
    if (definition_fetch(tables->dictionary.client, whole->name->database, whole->name->name,
                         &whole->fetched, &refusal) != 0 &&
        refusal.code != ENOTSUP && refusal.class != ERROR_CONFLICT) {
        *error = refusal;
        return -1;
    }
    whole->definition = whole->fetched;
    return 0;
}

static int reaches(struct table_register *tables, struct whole *whole,
                   const struct table_name *name, struct error *error)
{
    const struct definition *part = known_as(tables, name);

    if (part == NULL || strcmp(part->engine ?: "myisam", "myisam") != 0 ||
        !register_captures(tables, name->database, name->name))
        return 0;
    if (!whole->is_looked_up && look_up(tables, whole, error) != 0)
        return -1;
    if (whole->definition == NULL)
        return part->engine != NULL;
    return definition_is_merge(whole->definition) &&
           whole->definition->fields->len == part->fields->len;
}

int merge_may_reach(struct table_register *tables, const struct table_name *whole,
                    const struct table_name *part, struct error *error)
{
    struct whole state = {.name = whole};
    int found = reaches(tables, &state, part, error);

    definition_free(state.fetched);
    return found;
}

/* Returns how many there are, or -1. */
static int find_parts(struct table_register *tables, const struct table_name *whole, bool logs_gaps,
                      struct error *error)
{
    if (register_captures(tables, whole->database, whole->name))
        return 0;

    g_autoptr(GPtrArray) captured = catalog_captured(tables->output.catalog);
    struct whole state = {.name = whole};
    int count = 0;
    for (guint i = 0; count >= 0 && i < captured->len; i++) {
        const struct schema *part = captured->pdata[i];
        int found =
            reaches(tables, &state, &(struct table_name){part->namespace, part->name}, error);
        if (found > 0 && logs_gaps && register_gap(tables, part->namespace, part->name, error) != 0)
            found = -1;
        count = found < 0 ? -1 : count + found;
    }
    definition_free(state.fetched);
    return count;
}

int merge_may_reach_any(struct table_register *tables, const struct table_name *whole,
                        struct error *error)
{
    int count = find_parts(tables, whole, false, error);

    return MIN(count, 1);
}

int merge_gap_parts(struct table_register *tables, const struct table_name *whole,
                    struct error *error)
{
    return find_parts(tables, whole, true, error) < 0 ? -1 : 0;
}
