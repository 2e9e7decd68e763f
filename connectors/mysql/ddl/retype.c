/* Whether a column's values come through a change of its definition. In strict mode, some changes
 * fail where they would otherwise alter a value. */
#include "connectors/mysql/ddl/ddl.h"

static bool is_integer(const struct field *field)
{
    return field->type <= FIELD_BIGINT;
}

static bool holds_integers(const struct field *old, const struct field *field)
{
    if (old->is_unsigned == field->is_unsigned)
        return field->type >= old->type;
    return old->is_unsigned && field->type > old->type;
}

/* The order matters to a set's text. */
static bool holds_labels(char *const *old, char *const *labels)
{
    for (; *old != NULL && *labels != NULL; labels++)
        old += strcmp(*old, *labels) == 0;
    return *old == NULL;
}

static bool keeps_bytes(const struct field *old, const struct field *field)
{
    return ddl_have_one_charset(old, field) ||
           (field_has_charset(old, "utf8mb3") && field_has_charset(field, "utf8mb4"));
}

/* Bytes that are no character would become question marks. Every byte is one in latin1. */
static bool holds_characters(const struct field *old, const struct field *field, bool is_strict)
{
    return keeps_bytes(old, field) ||
           (field_has_charset(field, "utf8mb4") && (is_strict || field_has_charset(old, "latin1")));
}

static bool is_long(const struct field *field)
{
    return ddl_is_long_text(field->type) || ddl_is_blob(field->type);
}

static bool holds_length(const struct field *old, const struct field *field)
{
    bool is_text = field->type < FIELD_BINARY;
    enum field_type tiny = is_text ? FIELD_TINYTEXT : FIELD_TINYBLOB;

    if (!is_long(field))
        return !is_long(old) && field->length >= old->length;
    if (is_long(old))
        return field->type > old->type || (field->type == old->type && keeps_bytes(old, field));
    if (field->type > tiny && keeps_bytes(old, field))
        return true;
    return field->type >= ddl_type_for_bytes(tiny, (uint64_t)old->length * (is_text ? 4 : 1));
}

static bool is_between(const struct field *field, enum field_type first, enum field_type last)
{
    return field->type >= first && field->type <= last;
}

static bool holds_alike(const struct field *old, const struct field *field)
{
    switch (field->type) {
    case FIELD_BIT:
        return field->length >= old->length;
    case FIELD_DECIMAL:
        return field->length >= old->length && field->scale == old->scale;
    case FIELD_FLOAT:
    case FIELD_DOUBLE:
        return field->rounds == old->rounds && field->rounded_scale == old->rounded_scale &&
               field->rounded_digits >= old->rounded_digits;
    default:
        return field->length == old->length && field->scale >= old->scale;
    }
}

static bool holds_values(const struct field *old, const struct field *field, bool is_strict)
{
    if (is_integer(old) && is_integer(field))
        return is_strict || holds_integers(old, field);
    /* A char drops trailing blanks, and a binary pads. */
    if (is_between(old, FIELD_CHAR, FIELD_LONGTEXT) &&
        (is_between(field, FIELD_VARCHAR, FIELD_LONGTEXT) || field->type == old->type))
        return holds_characters(old, field, is_strict) && holds_length(old, field);
    if (is_between(old, FIELD_BINARY, FIELD_LONGBLOB) &&
        is_between(field, FIELD_VARBINARY, FIELD_LONGBLOB))
        return holds_length(old, field);
    if (field->type != old->type)
        return false;
    if (ddl_has_labels(field->type))
        return holds_characters(old, field, is_strict) && holds_labels(old->labels, field->labels);
    /* An invalid date would become zero. */
    if (field->type == FIELD_DATETIME && field->scale != old->scale && !is_strict)
        return false;
    return holds_alike(old, field);
}

static bool has_long_length(const struct field *field, unsigned width)
{
    return (uint64_t)field->length * width > UINT8_MAX;
}

bool ddl_keeps_storage(const struct field *old, const struct field *field)
{
    unsigned width = field->type == FIELD_VARCHAR ? ddl_character_width(field->collation) : 1;

    if (field->type != old->type || field->is_unsigned != old->is_unsigned ||
        field->scale != old->scale || g_strcmp0(field->collation, old->collation) != 0)
        return false;
    if (ddl_has_labels(field->type))
        return field_labels_start(old, field);
    return field->length == old->length ||
           ((field->type == FIELD_VARCHAR || field->type == FIELD_VARBINARY) && width > 0 &&
            has_long_length(field, width) == has_long_length(old, width));
}

bool ddl_keeps_values(const struct field *old, const struct field *field, bool is_strict)
{
    /* Even in strict mode, a null becomes the present time in a timestamp. */
    if (field->not_null && !old->not_null && (!is_strict || field->type == FIELD_TIMESTAMP))
        return false;
    if ((field->is_auto_increment && !old->is_auto_increment) ||
        (field->is_nonnegative && !old->is_nonnegative) || field->is_generated != old->is_generated)
        return false;
    return holds_values(old, field, is_strict);
}
