/* Charsets and collations in DDL, and what they make of a column's type. */
#include "connectors/mysql/ddl/ddl.h"

enum {
    WIDEST_CHARACTER = 4,
    LONGEST_VARCHAR = 65532, /* in bytes; outside strict mode a longer one becomes a text */
};

/* The database's charset, which DEFAULT stands for, is unknown. */
static const char *read_charset_name(struct tokens *tokens)
{
    tokens_take(tokens, "=");
    if (tokens_see(tokens, "default"))
        tokens_fail(tokens);

    const char *name = tokens_setting(tokens);
    if (strcmp(name, "utf8") == 0 || g_str_has_prefix(name, "utf8_"))
        return tokens_keep(tokens, g_strconcat("utf8mb3", name + strlen("utf8"), NULL));
    return name;
}

bool ddl_read_charset(struct tokens *tokens, struct ddl_charset *text)
{
    if (tokens_take(tokens, "character set|char set|charset"))
        text->charset = read_charset_name(tokens);
    else if (tokens_take(tokens, "collate"))
        text->collation = read_charset_name(tokens);
    else
        return false;
    return true;
}

static struct slice charset_of(const char *collation)
{
    return (struct slice){collation, strcspn(collation, "_")};
}

static bool is_binary_charset(const char *collation)
{
    return g_strcmp0(collation, "binary") == 0;
}

char *ddl_collation(struct ddl_charset text, bool is_binary, const char *inherited)
{
    const char *base = text.charset != NULL ? text.charset : inherited;
    /* MariaDB's newer collations may be named without their charset. */
    bool is_partial = text.collation != NULL && g_str_has_prefix(text.collation, "uca1400_");

    if (text.collation != NULL && !is_partial)
        return g_strdup(text.collation);
    if (base == NULL || is_binary_charset(base) || (!is_partial && !is_binary))
        return g_strdup(base);
    return g_strdup_printf("%.*s_%s", (int)charset_of(base).length, base,
                           is_partial ? text.collation : "bin");
}

unsigned ddl_character_width(const char *collation)
{
    static const struct {
        const char *charset;
        unsigned width;
    } wide[] = {
        {"utf8mb4", 4}, {"utf16", 4},   {"utf16le", 4}, {"utf32", 4}, {"gb18030", 4},
        {"utf8mb3", 3}, {"eucjpms", 3}, {"ujis", 3},    {"ucs2", 2},  {"big5", 2},
        {"cp932", 2},   {"euckr", 2},   {"gb2312", 2},  {"gbk", 2},   {"sjis", 2},
    };

    if (collation == NULL)
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(wide); i++) {
        if (slice_equal(charset_of(collation), slice_of_text(wide[i].charset)))
            return wide[i].width;
    }
    return 1;
}

/* Two that are unknown have both come from the database, by way of the table. */
bool ddl_have_one_charset(const struct field *a, const struct field *b)
{
    if (a->collation == NULL || b->collation == NULL)
        return a->collation == b->collation;
    return slice_equal(charset_of(a->collation), charset_of(b->collation));
}

enum field_type ddl_type_for_bytes(enum field_type tiny, uint64_t bytes)
{
    return tiny + (bytes > 0xff) + (bytes > 0xffff) + (bytes > 0xffffff);
}

static bool has_collation(const struct field *field)
{
    return (field->type >= FIELD_CHAR && field->type <= FIELD_LONGTEXT) ||
           ddl_has_labels(field->type);
}

static bool size_text(struct field *field, uint64_t characters)
{
    unsigned width = ddl_character_width(field->collation);

    field->type = ddl_type_for_bytes(FIELD_TINYTEXT, characters * MAX(width, 1));
    return width > 0 ||
           field->type == ddl_type_for_bytes(FIELD_TINYTEXT, characters * WIDEST_CHARACTER);
}

static bool stays_varchar(const struct field *field)
{
    uint64_t width = field->type == FIELD_VARBINARY ? 1 : ddl_character_width(field->collation);

    return (field->type != FIELD_VARCHAR && field->type != FIELD_VARBINARY) ||
           field->length * (width > 0 ? width : WIDEST_CHARACTER) <= LONGEST_VARCHAR + 1;
}

static void trim_labels(GStrv labels)
{
    for (; *labels != NULL; labels++) {
        size_t length = strlen(*labels);
        while (length > 0 && (*labels)[length - 1] == ' ')
            (*labels)[--length] = '\0';
    }
}

bool ddl_settle_text(const struct ddl_column *column, const char *inherited, struct field *field)
{
    if (!has_collation(field))
        return stays_varchar(field);
    field->collation = ddl_collation(column->text, column->has_binary_collation, inherited);
    if (column->text_length > 0 && !size_text(field, column->text_length))
        return false;
    if (ddl_has_labels(field->type)) {
        if (!is_binary_charset(field->collation))
            trim_labels(field->labels);
    } else if (is_binary_charset(field->collation)) {
        field->type += FIELD_BINARY - FIELD_CHAR;
        g_clear_pointer(&field->collation, g_free);
    }
    return stays_varchar(field);
}

static bool are_ascii(char *const *labels)
{
    for (; labels != NULL && *labels != NULL; labels++) {
        if (!g_str_is_ascii(*labels))
            return false;
    }
    return true;
}

bool ddl_convert_text(const char *collation, struct field *field)
{
    if (!has_collation(field) || is_binary_charset(field->collation))
        return true;

    struct field old = *field;
    g_autofree char *old_collation = field->collation;
    unsigned old_width = ddl_character_width(old_collation);
    field->collation = g_strdup(collation);
    /* Servers may read the labels' bytes anew, in the other charset. */
    if (is_binary_charset(collation) ||
        (!are_ascii(field->labels) && !ddl_have_one_charset(&old, field)))
        return false;
    if (!ddl_is_long_text(field->type) || field->type == FIELD_LONGTEXT)
        return stays_varchar(field);
    /* A text keeps room for as many characters as it had. */
    field->type += ddl_character_width(collation) > old_width;
    return old_width > 0;
}
