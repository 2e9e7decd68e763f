/* A stage's rows as a virtual table. Rows are found by a hash index wherever columns are compared
 * for equality, and SQLite checks each that is found. */
#include "core/rules/evaluator.h"
#include "core/service/sql_value.h"
#include "core/service/workspace.h"

enum {
    FEW_ROWS = 8, /* which are quicker to go through than to index */
    BYTES_A_STEP = 8,
    /* What the planner is told to expect. */
    ROWS_OF_A_REQUEST = 10,
    ROWS_OF_A_SOURCE = 100000,
};

struct stage_table {
    sqlite3_vtab base;
    struct workspace *workspace;
    const struct stage *stage;
};

struct scan {
    sqlite3_vtab_cursor base;
    const struct view *view;
    GArray *found; /* uint32_t: what an index gave, and is still to come; the next is the last */
    bool is_indexed;
    uint32_t row; /* the view's count at the end */
};

static struct stage_table *table_of(const sqlite3_vtab_cursor *cursor)
{
    return (struct stage_table *)cursor->pVtab;
}

static int connect_table(sqlite3 *db, void *data, int count G_GNUC_UNUSED,
                         const char *const *arguments G_GNUC_UNUSED, sqlite3_vtab **table,
                         char **message G_GNUC_UNUSED)
{
    const struct stage *stage = ((struct stage_table *)data)->stage;
    g_autoptr(GString) sql = g_string_new("CREATE TABLE x");

    for (guint i = 0; i < stage->fields->len; i++) {
        char *name =
            sqlite3_mprintf("%c\"%w\"", i > 0 ? ',' : '(', heading_at(stage->fields, i)->name);
        g_string_append(sql, name);
        sqlite3_free(name);
        sql_value_declare(heading_at(stage->fields, i), sql);
    }
    g_string_append(sql, stage->is_numbered ? ", " ROW_COLUMN " INT HIDDEN)" : ")");

    int code = sqlite3_declare_vtab(db, sql->str);
    if (code == SQLITE_OK)
        *table = g_memdup2(data, sizeof(struct stage_table));
    return code;
}

static int disconnect_table(sqlite3_vtab *table)
{
    g_free(table);
    return SQLITE_OK;
}

static bool can_hash(sqlite3_index_info *plan, int place)
{
    const struct sqlite3_index_constraint *constraint = &plan->aConstraint[place];
    const char *collation = sqlite3_vtab_collation(plan, place);

    return constraint->usable && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
           constraint->iColumn >= 0 &&
           (g_ascii_strcasecmp(collation, "binary") == 0 ||
            g_ascii_strcasecmp(collation, DECIMAL_COLLATION) == 0);
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    const struct stage *stage = ((struct stage_table *)table)->stage;
    sqlite3_str *columns = sqlite3_str_new(NULL);
    int keys = 0;

    for (int i = 0; i < plan->nConstraint; i++) {
        if (can_hash(plan, i)) {
            plan->aConstraintUsage[i].argvIndex = ++keys;
            sqlite3_str_appendf(columns, "%d,", plan->aConstraint[i].iColumn);
        }
    }
    plan->idxStr = sqlite3_str_finish(columns);
    plan->needToFreeIdxStr = true;
    plan->estimatedRows = stage->kind == STAGE_SOURCE ? ROWS_OF_A_SOURCE : ROWS_OF_A_REQUEST;
    /* A key that is a constant may well be that of many rows, so a join's must seem better. */
    for (int i = 0; i < plan->nConstraint; i++) {
        sqlite3_value *constant;
        if (plan->aConstraintUsage[i].argvIndex > 0)
            plan->estimatedRows /= sqlite3_vtab_rhs_value(plan, i, &constant) == SQLITE_OK
                                       ? 2
                                       : ROWS_OF_A_SOURCE / 100;
    }
    plan->estimatedCost = (double)++plan->estimatedRows;
    return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table G_GNUC_UNUSED, sqlite3_vtab_cursor **cursor)
{
    *cursor = g_malloc0(sizeof(struct scan));
    return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *cursor)
{
    g_clear_pointer(&((struct scan *)cursor)->found, g_array_unref);
    g_free(cursor);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *cursor)
{
    struct scan *scan = (struct scan *)cursor;
    uint32_t from = scan->row;

    if (!scan->is_indexed) {
        while (++scan->row < scan->view->count && !view_has(scan->view, scan->row)) {
        }
        return workspace_spend(table_of(cursor)->workspace, scan->row - from) ? SQLITE_OK
                                                                              : SQLITE_INTERRUPT;
    }
    scan->row = scan->found->len > 0 ? g_array_index(scan->found, uint32_t, --scan->found->len)
                                     : scan->view->count;
    return SQLITE_OK;
}

static int search(struct scan *scan, const char *columns, int count, sqlite3_value **keys)
{
    struct workspace *workspace = table_of(&scan->base)->workspace;
    bool is_small = !table_of(&scan->base)->stage->is_shared && scan->view->count < 100;
    const struct row_index *index =
        rowset_index(scan->view->rows, columns, !workspace->is_hurried || is_small);
    uint64_t hash = 0;

    if (index == NULL) {
        workspace->budget = -1;
        return SQLITE_INTERRUPT;
    }
    if (scan->found == NULL)
        scan->found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    scan->found->len = 0;
    for (int i = 0; i < count; i++) {
        struct datum key = sql_value_take(keys[i], &(struct attribute){0}, &workspace->row_texts);
        hash = row_index_hash(hash, &key);
        arena_empty(&workspace->row_texts);
        if (key.data == NULL)
            return SQLITE_OK;
    }
    for (uint32_t at = row_index_first(index, hash); at != 0; at = row_index_next(index, at)) {
        if (!workspace_spend(workspace, 1))
            return SQLITE_INTERRUPT;
        if (view_has(scan->view, at - 1))
            g_array_append_vals(scan->found, &(uint32_t){at - 1}, 1);
    }
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *cursor, int plan G_GNUC_UNUSED, const char *columns,
                      int count, sqlite3_value **keys)
{
    struct scan *scan = (struct scan *)cursor;

    scan->view = &table_of(cursor)->workspace->views[table_of(cursor)->stage->place];
    scan->is_indexed = count > 0 && scan->view->count > FEW_ROWS;
    scan->row = UINT32_MAX;

    int code = scan->is_indexed ? search(scan, columns, count, keys) : SQLITE_OK;
    return code == SQLITE_OK ? advance(cursor) : code;
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    const struct scan *scan = (struct scan *)cursor;

    return scan->row >= scan->view->count;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int place)
{
    const struct scan *scan = (struct scan *)cursor;
    struct workspace *workspace = table_of(cursor)->workspace;
    const struct datum *value = rowset_row(scan->view->rows, scan->row) + place;

    if (!workspace_spend(workspace, value->length / BYTES_A_STEP))
        return SQLITE_INTERRUPT;
    sql_value_give(context, value, workspace->scratch);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = ((struct scan *)cursor)->row + 1;
    return SQLITE_OK;
}

void workspace_add(struct workspace *workspace, const struct stage *stage)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xOpen = open_scan,
        .xClose = close_scan,
        .xFilter = start_scan,
        .xNext = advance,
        .xEof = is_at_end,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };
    struct stage_table table = {.workspace = workspace, .stage = stage};

    sqlite3_create_module_v2(workspace->db, stage->name, &module, g_memdup2(&table, sizeof table),
                             g_free);
}
