#include "core/apply/conflict_line.h"

#include "core/base/json.h"
#include "core/model/render.h"

enum {
    LONGEST_WHOLE_ROW = 256 << 10,
    LONGEST_VALUE_OF_LONG_ROW = 1 << 10
};

/* Returns whether long values have been left out. */
static bool put_row(const char *lead, const struct schema *schema, struct slice row, GString *out)
{
    g_string_append(out, lead);
    if (row.data == NULL) {
        bytes_put_literal(out, "null");
        return false;
    }
    if (row.length <= LONGEST_WHOLE_ROW) {
        render_row(schema, row, false, out);
        return false;
    }

    g_autoptr(GString) shorter = g_string_new(NULL);
    for (struct reader values = reader_of(row); reader_has_more(&values);) {
        struct value value = row_next(&values);
        row_put(shorter, value.text.length <= LONGEST_VALUE_OF_LONG_ROW
                             ? value
                             : (struct value){.kind = VALUE_ABSENT});
    }
    render_row(schema, slice_of(shorter), false, out);
    return true;
}

void conflict_line_put(const struct schema *table, const struct event *event,
                       struct verdict verdict, struct slice target, GString *out)
{
    static const char *const conflicts[] = {[CONFLICT_NONE] = "null",
                                            [CONFLICT_EXISTS] = "\"exists\"",
                                            [CONFLICT_MISSING] = "\"missing\"",
                                            [CONFLICT_OLDER] = "\"older\""};
    static const char *const actions[] = {[ACTION_APPLY] = "applied",
                                          [ACTION_IGNORE] = "ignored",
                                          [ACTION_STOP] = "stopped",
                                          [ACTION_SKIP] = "skipped"};
    const struct change *change = &event->change;

    bytes_put_literal(out, "{\"offset\":");
    json_put_number(out, event->offset);
    bytes_put_literal(out, ",\"trx\":");
    json_put_number(out, event->trx);
    g_string_append_printf(out, ",\"op\":\"%s\",\"conflict\":%s,\"action\":\"%s\",",
                           op_name(change->op), conflicts[verdict.conflict],
                           actions[verdict.action]);
    bytes_put(out, table->json_table.data, table->json_table.length);

    struct slice identity =
        verdict.conflict == CONFLICT_EXISTS ? change->after : change_identity(change);
    bytes_put_literal(out, ",\"key\":");
    if (change->schema->has_key && identity.data != NULL)
        render_row(change->schema, identity, true, out);
    else
        bytes_put_literal(out, "null");

    bool is_abridged = put_row(",\"source\":", change->schema, change_latest(change), out);
    is_abridged |= put_row(",\"target\":", change->schema, target, out);
    g_string_append(out, is_abridged ? ",\"abridged\":true}\n" : "}\n");
}
