/* After the types, their details and the null bitmap come optional lists. Each has entries only for
 * the columns that it applies to, on which the servers do not quite agree. */
#include "connectors/mysql/values/table_map.h"

#include "connectors/mysql/binlog/wire.h"

enum list {
    SIGNS = 1,
    USUAL_COLLATION = 2, /* followed by the exceptions */
    COLLATIONS = 3,
    NAMES = 4,
    SET_LABELS = 5,
    ENUM_LABELS = 6,
    GEOMETRY_TYPES = 7,
    KEY = 8,
    KEY_WITH_PREFIXES = 9,
    USUAL_LABEL_COLLATION = 10,
    LABEL_COLLATIONS = 11,
    DIMENSIONS = 13,
};

enum {
    MOST_COLUMNS = 8192
};

#define IN(list) (1U << (list))
#define IN_TEXT_LISTS (IN(USUAL_COLLATION) | IN(COLLATIONS))
#define IN_LABEL_LISTS (IN(USUAL_LABEL_COLLATION) | IN(LABEL_COLLATIONS))
#define IN_COMMON_LISTS (IN(NAMES) | IN(KEY) | IN(KEY_WITH_PREFIXES))

/* A type that is in no list is unknown. */
static const struct {
    unsigned short lists;
    unsigned char details_size;
} types[256] = {
    [LOGGED_TINYINT] = {IN(SIGNS), 0},
    [LOGGED_SMALLINT] = {IN(SIGNS), 0},
    [LOGGED_MEDIUMINT] = {IN(SIGNS), 0},
    [LOGGED_INT] = {IN(SIGNS), 0},
    [LOGGED_BIGINT] = {IN(SIGNS), 0},
    [LOGGED_YEAR] = {IN(SIGNS), 0},
    [LOGGED_FLOAT] = {IN(SIGNS), 1},
    [LOGGED_DOUBLE] = {IN(SIGNS), 1},
    [LOGGED_DECIMAL] = {IN(SIGNS), 2},
    [LOGGED_BIT] = {IN(NAMES), 2},
    [LOGGED_DATE] = {IN(NAMES), 0},
    [LOGGED_OLD_TIME] = {IN(NAMES), 0},
    [LOGGED_OLD_DATETIME] = {IN(NAMES), 0},
    [LOGGED_OLD_TIMESTAMP] = {IN(NAMES), 0},
    [LOGGED_TIME] = {IN(NAMES), 1},
    [LOGGED_DATETIME] = {IN(NAMES), 1},
    [LOGGED_TIMESTAMP] = {IN(NAMES), 1},
    [LOGGED_JSON] = {IN(NAMES), 1},
    [LOGGED_CHAR] = {IN_TEXT_LISTS, 2},
    [LOGGED_VARCHAR] = {IN_TEXT_LISTS, 2},
    [LOGGED_COMPRESSED_VARCHAR] = {IN_TEXT_LISTS, 2},
    [LOGGED_BLOB] = {IN_TEXT_LISTS, 1},
    [LOGGED_COMPRESSED_BLOB] = {IN_TEXT_LISTS, 1},
    [LOGGED_VECTOR] = {IN_TEXT_LISTS | IN(DIMENSIONS), 1},
    [LOGGED_ENUM] = {IN_LABEL_LISTS | IN(ENUM_LABELS), 2},
    [LOGGED_SET] = {IN_LABEL_LISTS | IN(SET_LABELS), 2},
    [LOGGED_GEOMETRY] = {IN(GEOMETRY_TYPES), 1},
};

static unsigned lists_of(enum logged_type type, const struct client *server)
{
    if (type == LOGGED_YEAR && !server->is_mariadb && server->version < 80022)
        return IN_COMMON_LISTS;
    if (type == LOGGED_GEOMETRY && server->is_mariadb)
        return IN_COMMON_LISTS | IN_TEXT_LISTS | types[type].lists;
    return IN_COMMON_LISTS | types[type].lists;
}

int table_map_malformed(struct error *error)
{
    return error_set(error, EBADMSG, "the binary log's description of the columns is malformed");
}

/* Enums and sets pose as chars. The first byte of the details is the true type, with the two
 * highest bits of a long char's size inverted into it. */
static void unmask_char(struct logged_column *column, struct reader *details)
{
    unsigned first = column->details & 0xff;

    column->type = first | 0x30;
    column->details = column->details >> 8 | (~first & 0x30) << 4;
    details->overrun |=
        column->type != LOGGED_CHAR && column->type != LOGGED_ENUM && column->type != LOGGED_SET;
}

static int take_types(struct reader *in, GArray *columns, struct error *error)
{
    uint64_t count = reader_packed(in);
    struct slice codes = reader_take(in, count);
    struct reader details = reader_packed_part(in);
    struct slice nullable = reader_take(in, (codes.length + 7) / 8);

    if (in->overrun || count == 0 || count > MOST_COLUMNS)
        return table_map_malformed(error);
    for (size_t i = 0; i < codes.length; i++) {
        struct logged_column column = {
            .type = (unsigned char)codes.data[i],
            .is_nullable = nullable.data[i / 8] >> i % 8 & 1,
        };
        if (types[column.type].lists == 0) {
            error_format(error, ENOTSUP, "column %zu has the type %u, which cdcfs does not know",
                         i + 1, column.type);
            return error_hint(error, "change the column's type, or exclude the table");
        }
        column.details = (unsigned)reader_little_endian(&details, types[column.type].details_size);
        if (column.type == LOGGED_CHAR)
            unmask_char(&column, &details);
        g_array_append_val(columns, column);
    }
    return details.overrun || reader_has_more(&details) ? table_map_malformed(error) : 0;
}

static struct slice take_labels(struct reader *in)
{
    uint64_t count = reader_packed(in);
    const char *start = in->at;

    for (uint64_t i = 0; i < count && !in->overrun; i++)
        reader_take(in, reader_packed(in));
    return (struct slice){start, (size_t)(in->at - start)};
}

static void take_entry(enum list list, struct reader *in, struct logged_column *column)
{
    if (list == NAMES)
        column->name = reader_take(in, reader_packed(in));
    else if (list == SET_LABELS || list == ENUM_LABELS)
        column->labels = take_labels(in);
    else if (list == COLLATIONS || list == LABEL_COLLATIONS)
        column->collation = (unsigned)reader_packed(in);
    else
        column->subtype = (unsigned)reader_packed(in);
}

/* Takes a place among the members. NULL if there is none such. */
static struct logged_column *take_member(struct reader *in, const GPtrArray *members)
{
    uint64_t place = reader_packed(in);

    in->overrun |= place >= members->len;
    return in->overrun ? NULL : members->pdata[place];
}

static void take_signs(struct reader *in, const GPtrArray *members)
{
    for (unsigned i = 0, bits = 0; i < members->len; i++) {
        bits = i % 8 == 0 ? reader_byte(in) : bits << 1;
        ((struct logged_column *)members->pdata[i])->is_unsigned = bits & 0x80;
    }
}

static void take_usual_collation(struct reader *in, const GPtrArray *members)
{
    unsigned usual = (unsigned)reader_packed(in);
    struct logged_column *column;

    for (guint i = 0; i < members->len; i++)
        ((struct logged_column *)members->pdata[i])->collation = usual;
    while (reader_has_more(in) && (column = take_member(in, members)) != NULL)
        column->collation = (unsigned)reader_packed(in);
}

/* Where a prefix is unique, so is the whole value. */
static void take_key(struct reader *in, const GPtrArray *members, bool has_prefixes)
{
    struct logged_column *column;
    unsigned rank = 0;

    while (reader_has_more(in) && (column = take_member(in, members)) != NULL) {
        if (column->key_rank == 0)
            column->key_rank = ++rank;
        if (has_prefixes)
            reader_packed(in);
    }
}

static bool take_list(enum list list, struct reader in, const GPtrArray *members)
{
    if (list == SIGNS) {
        take_signs(&in, members);
    } else if (list == USUAL_COLLATION || list == USUAL_LABEL_COLLATION) {
        take_usual_collation(&in, members);
    } else if (list == KEY || list == KEY_WITH_PREFIXES) {
        take_key(&in, members, list == KEY_WITH_PREFIXES);
    } else {
        for (guint i = 0; i < members->len; i++)
            take_entry(list, &in, members->pdata[i]);
    }
    return !in.overrun && !reader_has_more(&in);
}

static int take_lists(struct reader *in, GArray *columns, const struct client *server,
                      struct error *error)
{
    unsigned needed = 0;
    unsigned taken = 0;

    for (guint i = 0; i < columns->len; i++)
        needed |= lists_of(g_array_index(columns, struct logged_column, i).type, server);
    while (reader_has_more(in)) {
        enum list list = reader_byte(in);
        struct reader entries = reader_packed_part(in);
        if (list > DIMENSIONS || (needed & IN(list)) == 0)
            continue;

        g_autoptr(GPtrArray) members = g_ptr_array_new();
        for (guint i = 0; i < columns->len; i++) {
            struct logged_column *column = &g_array_index(columns, struct logged_column, i);
            if (lists_of(column->type, server) & IN(list))
                g_ptr_array_add(members, column);
        }
        if ((taken & IN(list)) || !take_list(list, entries, members))
            return table_map_malformed(error);
        taken |= IN(list);
    }
    if (in->overrun)
        return table_map_malformed(error);

    /* Either list of collations does for both, and a table need not have a key. */
    taken |= taken & IN_TEXT_LISTS ? IN_TEXT_LISTS : 0;
    taken |= taken & IN_LABEL_LISTS ? IN_LABEL_LISTS : 0;
    if ((needed & ~(taken | IN(KEY) | IN(KEY_WITH_PREFIXES))) == 0)
        return 0;
    error_format(error, ENODATA, "the rows were logged without binlog_row_metadata = FULL");
    return error_hint(error, "SET GLOBAL binlog_row_metadata = FULL, and keep it so");
}

GArray *table_map_columns(struct slice bytes, const struct client *server, struct error *error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(struct logged_column));
    struct reader in = reader_of(bytes);

    if (take_types(&in, columns, error) < 0 || take_lists(&in, columns, server, error) < 0)
        return NULL;
    return g_steal_pointer(&columns);
}
