#include "connectors/mysql/source/merge.h"

#include "connectors/mysql/source/server.h"

/* Notes on a name. */
#define MAY_MERGE "merging" /* it may stand for a MERGE table, whatever its definition says */
#define CLEARED "unmerged"  /* a definition from later has said that it is none */

/* The server is asked about it only once there is a table that could be a part. */
struct whole {
    const struct table_name *name;
    const struct definition *definition; /* NULL if it is gone, hidden or in doubt */
    bool is_looked_up;
};

static const struct definition *known_as(const struct table_register *tables,
                                         const struct table_name *name)
{
    const struct known_table *known =
        dictionary_get(&tables->dictionary, name->database, name->name);

    return known != NULL ? known->definition : NULL;
}

static bool is_settled(const struct table_register *tables, const struct table_name *name)
{
    g_autofree char *identity = schema_identity(name->database, name->name);

    return g_hash_table_lookup(tables->dictionary.settled, identity) != NULL;
}

/* A chosen name that the dictionary lacks is that of a temporary table, or of one that is gone. */
static int look_up(struct table_register *tables, struct whole *whole, struct error *error)
{
    const struct table_name *name = whole->name;

    whole->is_looked_up = true;
    if (register_has_note(tables, MAY_MERGE, name))
        return 0;
    if (known_as(tables, name) == NULL &&
        !server_table_is_chosen(tables->setup->tables, name->database, name->name) &&
        register_fetch(tables, name, 1, error) != 0)
        return -1;
    whole->definition = known_as(tables, name);
    if (whole->definition != NULL && !is_settled(tables, name))
        register_note(tables, CLEARED, name);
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
    return reaches(tables, &(struct whole){.name = whole}, part, error);
}

/* Returns how many there are, or -1. */
static int find_parts(struct table_register *tables, struct whole whole, bool logs_gaps,
                      struct error *error)
{
    if (!whole.is_looked_up && is_settled(tables, whole.name) &&
        !definition_is_merge(known_as(tables, whole.name)) &&
        !register_has_note(tables, MAY_MERGE, whole.name))
        return 0;

    g_autoptr(GPtrArray) captured = catalog_captured(tables->output.catalog);
    int count = 0;
    for (guint i = 0; count >= 0 && i < captured->len; i++) {
        const struct schema *part = captured->pdata[i];
        int found =
            reaches(tables, &whole, &(struct table_name){part->namespace, part->name}, error);
        if (found > 0 && logs_gaps && register_gap(tables, part->namespace, part->name, error) != 0)
            found = -1;
        count = found < 0 ? -1 : count + found;
    }
    return count;
}

int merge_may_reach_any(struct table_register *tables, const struct table_name *whole,
                        struct error *error)
{
    int count = find_parts(tables, (struct whole){.name = whole}, false, error);

    return MIN(count, 1);
}

int merge_gap_parts(struct table_register *tables, const struct table_name *whole,
                    struct error *error)
{
    return find_parts(tables, (struct whole){.name = whole}, true, error) < 0 ? -1 : 0;
}

void merge_take_temporary(struct table_register *tables, const struct statement *statement)
{
    if (statement->may_merge)
        register_note(tables, MAY_MERGE, &statement->temporary);
}

/* A UNION beside another engine may be for the session's default, or for a temporary table. */
int merge_take_ddl(struct table_register *tables, const struct statement *statement,
                   const GArray *outcomes, struct error *error)
{
    bool may_merge = statement->may_merge;
    bool was_cleared = false;

    for (guint i = 0; i < outcomes->len; i++) {
        const struct outcome *outcome = outcome_at(outcomes, i);
        may_merge |= outcome->kind == OUTCOME_DROPPED &&
                     register_has_note(tables, MAY_MERGE, &outcome->table);
        was_cleared |= outcome->kind != OUTCOME_CREATED &&
                       register_has_note(tables, CLEARED, &outcome->table) &&
                       !is_settled(tables, &outcome->table);
    }
    for (guint i = 0; may_merge && i < outcomes->len; i++) {
        const struct outcome *outcome = outcome_at(outcomes, i);
        if (outcome->kind != OUTCOME_DROPPED &&
            (outcome->definition == NULL || !definition_is_merge(outcome->definition)))
            register_note(tables, MAY_MERGE, &outcome->table);
    }
    return was_cleared && find_parts(tables, (struct whole){.is_looked_up = true}, true, error) < 0
               ? -1
               : 0;
}
