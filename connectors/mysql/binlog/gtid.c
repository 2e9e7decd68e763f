#include "connectors/mysql/binlog/gtid.h"

#include "core/base/hex.h"

#include <inttypes.h>

struct range {
    uint64_t first;
    uint64_t last;
};

struct member {
    struct gtid_source source;
    uint32_t server;
    GArray *ranges; /* in order, and apart */
};

struct gtids {
    bool is_mariadb;
    GArray *members;
};

static void clear_member(void *member)
{
    g_array_unref(((struct member *)member)->ranges);
}

struct gtids *gtids_new(bool is_mariadb)
{
    struct gtids *gtids = g_new(struct gtids, 1);

    *gtids = (struct gtids){is_mariadb, g_array_new(FALSE, FALSE, sizeof(struct member))};
    g_array_set_clear_func(gtids->members, clear_member);
    return gtids;
}

void gtids_free(struct gtids *gtids)
{
    if (gtids != NULL)
        g_array_unref(gtids->members);
    g_free(gtids);
}

static struct member *member_at(const struct gtids *gtids, guint index)
{
    return &g_array_index(gtids->members, struct member, index);
}

static struct range *range_at(const struct member *member, guint index)
{
    return &g_array_index(member->ranges, struct range, index);
}

static struct member *find(const struct gtids *gtids, const struct gtid_source *source)
{
    for (guint i = gtids->members->len; i-- > 0;) {
        struct member *member = member_at(gtids, i);
        if (memcmp(member->source.uuid, source->uuid, sizeof source->uuid) == 0 &&
            strcmp(member->source.tag, source->tag) == 0)
            return member;
    }
    return NULL;
}

static struct member *find_or_add(struct gtids *gtids, const struct gtid_source *source)
{
    struct member *found = find(gtids, source);

    if (found != NULL)
        return found;

    struct member member = {*source, 0, g_array_new(FALSE, FALSE, sizeof(struct range))};
    g_array_append_val(gtids->members, member);
    return member_at(gtids, gtids->members->len - 1);
}

static void add_range(struct member *member, struct range range)
{
    guint end = member->ranges->len;

    while (end > 0 && range_at(member, end - 1)->first > range.last + 1)
        end--;

    guint first = end;
    for (; first > 0 && range_at(member, first - 1)->last + 1 >= range.first; first--) {
        range.first = MIN(range.first, range_at(member, first - 1)->first);
        range.last = MAX(range.last, range_at(member, first - 1)->last);
    }
    if (end == first + 1) {
        *range_at(member, first) = range;
        return;
    }
    g_array_remove_range(member->ranges, first, end - first);
    g_array_insert_val(member->ranges, first, range);
}

void gtids_add(struct gtids *gtids, const struct gtid *gtid)
{
    struct member *member = find_or_add(gtids, &gtid->source);

    member->server = gtid->server;
    if (gtids->is_mariadb)
        g_array_set_size(member->ranges, 0);
    add_range(member, (struct range){gtids->is_mariadb ? 0 : gtid->number, gtid->number});
}

static void add_to_domain(struct gtids *gtids, uint32_t domain, uint32_t server, uint64_t number)
{
    struct gtid gtid = {.number = number, .server = server};

    domain = GUINT32_TO_LE(domain);
    memcpy(gtid.source.uuid, &domain, sizeof domain);
    gtids_add(gtids, &gtid);
}

/* domain-server-number */
static bool parse_mariadb(struct gtids *gtids, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "-", -1);
    guint64 numbers[3];

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (parts[i] == NULL ||
            !g_ascii_string_to_unsigned(parts[i], 10, 0, G_MAXUINT64, &numbers[i], NULL))
            return false;
    }
    add_to_domain(gtids, (uint32_t)numbers[0], (uint32_t)numbers[1], numbers[2]);
    return true;
}

/* uuid:1-5:7:tag:1-3 */
static bool parse_mysql(struct gtids *gtids, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    struct gtid_source source = {0};
    const char *at = parts[0];

    if (!g_uuid_string_is_valid(at))
        return false;
    for (size_t i = 0; i < sizeof source.uuid; i++, at += 2) {
        at += *at == '-';
        source.uuid[i] = (unsigned char)hex_byte(at);
    }
    for (char **part = parts + 1; *part != NULL; part++) {
        char *end;
        struct range range = {.first = g_ascii_strtoull(*part, &end, 10)};
        range.last = *end == '-' ? g_ascii_strtoull(end + 1, NULL, 10) : range.first;
        if (end == *part)
            g_strlcpy(source.tag, *part, sizeof source.tag);
        else
            add_range(find_or_add(gtids, &source), range);
    }
    return true;
}

struct gtids *gtids_parse(bool is_mariadb, const char *text)
{
    g_autoptr(gtids_t) gtids = gtids_new(is_mariadb);
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    for (char **item = items; *item != NULL; item++) {
        if (*g_strstrip(*item) != '\0' && !(is_mariadb ? parse_mariadb : parse_mysql)(gtids, *item))
            return NULL;
    }
    return g_steal_pointer(&gtids);
}

static void format_mysql(const struct member *member, GString *text)
{
    for (size_t i = 0; i < sizeof member->source.uuid; i++)
        g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                               member->source.uuid[i]);
    if (member->source.tag[0] != '\0')
        g_string_append_printf(text, ":%s", member->source.tag);
    for (guint i = 0; i < member->ranges->len; i++) {
        const struct range *range = range_at(member, i);
        g_string_append_printf(text, ":%" PRIu64, range->first);
        if (range->last > range->first)
            g_string_append_printf(text, "-%" PRIu64, range->last);
    }
}

void gtids_format(const struct gtids *gtids, GString *text)
{
    for (guint i = 0; i < gtids->members->len; i++) {
        const struct member *member = member_at(gtids, i);
        struct reader domain = reader_of((struct slice){(const char *)member->source.uuid, 4});
        g_string_append(text, i > 0 ? "," : "");
        if (gtids->is_mariadb)
            g_string_append_printf(text, "%" PRIu64 "-%" PRIu32 "-%" PRIu64,
                                   reader_little_endian(&domain, 4), member->server,
                                   range_at(member, 0)->last);
        else
            format_mysql(member, text);
    }
}

/* The first byte's trailing ones count the bytes that follow it. */
uint64_t reader_flexible(struct reader *reader)
{
    unsigned first = reader_byte(reader);
    unsigned more = (unsigned)__builtin_ctz(~first);
    uint64_t rest = reader_little_endian(reader, more);

    return more == 8 ? rest : rest << (7 - more) | first >> (more + 1);
}

static void take_gtid_list(struct gtids *gtids, struct reader *in)
{
    const uint64_t count_mask = (1 << 28) - 1;

    for (uint64_t left = reader_little_endian(in, 4) & count_mask; left > 0 && !in->overrun;
         left--) {
        uint32_t domain = (uint32_t)reader_little_endian(in, 4);
        uint32_t server = (uint32_t)reader_little_endian(in, 4);
        add_to_domain(gtids, domain, server, reader_little_endian(in, 8));
    }
}

static void take_previous_gtids(struct gtids *gtids, struct reader *in)
{
    uint64_t count = reader_little_endian(in, 8);
    bool has_tags = count >> 56 == 1;

    for (count = has_tags ? count << 8 >> 16 : count; count > 0 && !in->overrun; count--) {
        struct gtid_source source = {0};
        struct slice uuid = reader_take(in, sizeof source.uuid);
        struct slice tag = reader_take(in, has_tags ? reader_flexible(in) : 0);
        memcpy(source.uuid, uuid.data, uuid.length);
        memcpy(source.tag, tag.data, MIN(tag.length, sizeof source.tag - 1));
        for (uint64_t left = reader_little_endian(in, 8); left > 0 && !in->overrun; left--) {
            struct range range = {.first = reader_little_endian(in, 8)};
            range.last = reader_little_endian(in, 8) - 1;
            add_range(find_or_add(gtids, &source), range);
        }
    }
}

bool gtids_add_listed(struct gtids *gtids, struct slice body)
{
    struct reader in = reader_of(body);

    (gtids->is_mariadb ? take_gtid_list : take_previous_gtids)(gtids, &in);
    return !in.overrun;
}

bool gtids_are_empty(const struct gtids *gtids)
{
    return gtids->members->len == 0;
}

static bool has_range(const struct member *member, struct range range)
{
    for (guint i = 0; member != NULL && i < member->ranges->len; i++) {
        if (range_at(member, i)->first <= range.first && range.last <= range_at(member, i)->last)
            return true;
    }
    return false;
}

bool gtids_have(const struct gtids *gtids, const struct gtid *gtid)
{
    return has_range(find(gtids, &gtid->source), (struct range){gtid->number, gtid->number});
}

bool gtids_include(const struct gtids *gtids, const struct gtids *part)
{
    for (guint i = 0; i < part->members->len; i++) {
        const struct member *member = member_at(part, i);
        for (guint j = 0; j < member->ranges->len; j++) {
            if (!has_range(find(gtids, &member->source), *range_at(member, j)))
                return false;
        }
    }
    return true;
}

void gtids_strike(struct gtids *gtids, const struct gtids *met)
{
    for (guint i = gtids->members->len; i-- > 0;) {
        const struct member *member = member_at(gtids, i);
        const struct member *other = find(met, &member->source);
        if (other != NULL && other->server == member->server &&
            range_at(other, 0)->last == range_at(member, 0)->last)
            g_array_remove_index(gtids->members, i);
    }
}
