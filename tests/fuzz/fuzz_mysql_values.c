/* MySQL's values. The parts are a table map's columns, a row's image, and one that updates it. */
#include "connectors/mysql/values/layout.h"
#include "tests/fuzz/capture.h"
#include "tests/fuzz/mysql_server.h"

static int check_rows(struct layout *layout, unsigned variant, const GPtrArray *parts,
                      struct error *error)
{
    g_autoptr(schema_ref_t) schema = schema_seal(fields_to_schema("d", "t", layout->fields));
    g_autoptr(GString) before = g_string_new(NULL);
    g_autoptr(GString) after = g_string_new(NULL);
    struct reader old = reader_of(part_at(parts, 1));
    struct reader new = reader_of(part_at(parts, 2));

    if (layout_take_row(layout, &old, before, error) != 0)
        return -1;
    check_change(&(struct change){OP_INSERT, schema, .after = slice_of(before)});
    if (!(variant & VARIANT_PARTIAL))
        return 0;
    if (layout_take_partial_row(layout, part_at(parts, 1), &new, after, error) != 0)
        return -1;
    check_change(
        &(struct change){OP_UPDATE, schema, slice_of(before), true, .after = slice_of(after)});
    return 0;
}

void fuzz(unsigned variant, const GPtrArray *parts)
{
    struct error error = {0};
    struct layout *layout =
        layout_parse(part_at(parts, 0), server_of(variant), server_charsets(), NULL, &error);

    if (layout == NULL || check_rows(layout, variant, parts, &error) != 0)
        check_error(&error);
    g_clear_pointer(&layout, layout_free);
}
