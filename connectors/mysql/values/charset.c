/* Text in any charset as UTF-8. Libraries such as iconv differ from the servers in many details, so
 * every table comes from the server itself. */
#include "connectors/mysql/values/conversion.h"

#include <stdlib.h>

enum {
    NO_CHARACTER = 0x110000,
    STRAY_BYTES = 0xf700,
    LONGEST_SEQUENCE = 4,
};

struct character {
    gunichar code; /* or NO_CHARACTER */
    unsigned size; /* of its bytes; 0 if they do not even have the form of one */
};

/* Looks at the start of `bytes`, which are not empty. */
typedef struct character decoder(const struct charset *charset, struct slice bytes);

struct charset {
    decoder *decode;
    bool extends_ascii;
    struct character singles[256];
    GHashTable *sequences; /* from the bytes, as a big-endian number, to the code */
};

static const struct character malformed = {NO_CHARACTER, 0};

static struct character checked(uint64_t code, unsigned size, const struct reader *in)
{
    if (in->overrun)
        return malformed;
    return (struct character){g_unichar_validate((gunichar)code) ? (gunichar)code : NO_CHARACTER,
                              size};
}

static struct character decode_ascii(const struct charset *charset G_GNUC_UNUSED,
                                     struct slice bytes)
{
    unsigned char byte = (unsigned char)bytes.data[0];

    return byte < 0x80 ? (struct character){byte, 1} : malformed;
}

static struct character decode_utf8(const struct charset *charset, struct slice bytes)
{
    gunichar code = g_utf8_get_char_validated(bytes.data, (gssize)bytes.length);

    if (!g_unichar_validate(code))
        return decode_ascii(charset, bytes);
    return (struct character){code, (unsigned)(g_utf8_next_char(bytes.data) - bytes.data)};
}

static struct character decode_ucs2(const struct charset *charset G_GNUC_UNUSED, struct slice bytes)
{
    struct reader in = reader_of(bytes);

    return checked(reader_big_endian(&in, 2), 2, &in);
}

static struct character decode_utf32(const struct charset *charset G_GNUC_UNUSED,
                                     struct slice bytes)
{
    struct reader in = reader_of(bytes);

    return checked(reader_big_endian(&in, 4), 4, &in);
}

static struct character decode_pair(struct slice bytes, uint64_t (*take)(struct reader *, size_t))
{
    struct reader in = reader_of(bytes);
    uint64_t first = take(&in, 2);
    struct character alone = checked(first, 2, &in);
    uint64_t second = take(&in, 2);

    if ((first & 0xfc00) != 0xd800 || (second & 0xfc00) != 0xdc00)
        return alone;
    return checked(0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff)), 4, &in);
}

static struct character decode_utf16(const struct charset *charset G_GNUC_UNUSED,
                                     struct slice bytes)
{
    return decode_pair(bytes, reader_big_endian);
}

static struct character decode_utf16le(const struct charset *charset G_GNUC_UNUSED,
                                       struct slice bytes)
{
    return decode_pair(bytes, reader_little_endian);
}

static struct character decode_by_table(const struct charset *charset, struct slice bytes)
{
    unsigned sequence = (unsigned char)bytes.data[0];
    struct character found = charset->singles[sequence];
    void *code = NULL;

    for (unsigned size = 2;
         found.code == NO_CHARACTER && size <= MIN(bytes.length, LONGEST_SEQUENCE); size++) {
        sequence = sequence << 8 | (unsigned char)bytes.data[size - 1];
        if (g_hash_table_lookup_extended(charset->sequences, GUINT_TO_POINTER(sequence), NULL,
                                         &code))
            found = (struct character){GPOINTER_TO_UINT(code), size};
    }
    return found;
}

/* Every sequence of bytes in these ranges. */
struct form {
    unsigned size;
    unsigned char ranges[LONGEST_SEQUENCE][2];
};

static const struct form one_byte = {1, {{0x00, 0xff}}};
static const struct form two_bytes = {2, {{0x80, 0xff}, {0x40, 0xff}}};
static const struct form euc_three_bytes = {3, {{0x8f, 0x8f}, {0xa1, 0xfe}, {0xa1, 0xfe}}};
static const struct form gb18030_basic = {4, {{0x81, 0x84}, {'0', '9'}, {0x81, 0xfe}, {'0', '9'}}};
static const struct form gb18030_astral = {4, {{0x90, 0xe3}, {'0', '9'}, {0x81, 0xfe}, {'0', '9'}}};

/* The million characters beyond U+FFFF are in order, so they need no table. */
static struct character decode_gb18030(const struct charset *charset, struct slice bytes)
{
    struct reader in = reader_of(bytes);
    uint64_t place = 0;

    for (unsigned i = 0; i < gb18030_astral.size; i++) {
        const unsigned char *range = gb18030_astral.ranges[i];
        unsigned byte = reader_byte(&in);
        if (byte < range[0] || byte > range[1])
            return decode_by_table(charset, bytes);
        place = place * (range[1] - range[0] + 1U) + byte - range[0];
    }
    return checked(0x10000 + place, gb18030_astral.size, &in);
}

const struct charset charset_utf8 = {.decode = decode_utf8, .extends_ascii = true};

/* Gives each well-formed character of that form, and its code. MySQL also lets pass the mere starts
 * of some, without a code. */
static MYSQL_RES *query_form(struct client *client, const char *charset, const struct form *form,
                             struct error *error)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GString) tables = g_string_new(NULL);

    client_put_name(name, charset);
    for (unsigned i = 0; i < form->size; i++) {
        g_string_append_printf(bytes, "%st%u.b", i > 0 ? ", " : "", i);
        g_string_append_printf(tables, "%s(SELECT x'%02x' b", i > 0 ? ", " : "",
                               form->ranges[i][0]);
        for (unsigned byte = form->ranges[i][0] + 1U; byte <= form->ranges[i][1]; byte++)
            g_string_append_printf(tables, " UNION ALL SELECT x'%02x'", byte);
        g_string_append_printf(tables, ") t%u", i);
    }
    return client_query(client, error,
                        "SELECT HEX(b), HEX(CONVERT(c USING utf32)) FROM (SELECT CONCAT(%s) b, "
                        "CONVERT(CONCAT(%s) USING %s) c FROM %s) t "
                        "WHERE CHAR_LENGTH(c) = 1 AND HEX(c) = HEX(b) LIMIT 1000000",
                        bytes->str, bytes->str, name->str, tables->str);
}

static int load_form(struct charset *charset, struct client *client, const char *name,
                     const struct form *form, struct error *error)
{
    g_autoptr(MYSQL_RES) rows = query_form(client, name, form, error);

    if (rows == NULL)
        return error_wrap(error, "cannot learn how the server converts the charset %s", name);
    for (MYSQL_ROW row; (row = mysql_fetch_row(rows)) != NULL;) {
        if (row[0] == NULL || row[1] == NULL || strlen(row[1]) != 2 * sizeof(gunichar))
            continue;
        unsigned sequence = (unsigned)strtoul(row[0], NULL, 16);
        gunichar code = (gunichar)strtoul(row[1], NULL, 16);
        if (!g_unichar_validate(code) || (code == '?' && sequence != '?'))
            code = NO_CHARACTER;
        if (sequence < G_N_ELEMENTS(charset->singles))
            charset->singles[sequence] = (struct character){code, 1};
        else
            g_hash_table_insert(charset->sequences, GUINT_TO_POINTER(sequence),
                                GUINT_TO_POINTER(code));
    }
    return 0;
}

static int load_table(struct charset *charset, struct client *client, const char *name,
                      unsigned bytes_per_character, struct error *error)
{
    static const struct form *const forms[] = {&one_byte, &two_bytes, &euc_three_bytes};
    bool is_gb18030 = strcmp(name, "gb18030") == 0;

    if (bytes_per_character > G_N_ELEMENTS(forms) && !is_gb18030) {
        error_format(error, ENOTSUP, "the charset %s is not supported", name);
        return error_hint(error, "convert the column to utf8mb4, or exclude its table");
    }
    charset->decode = is_gb18030 ? decode_gb18030 : decode_by_table;
    charset->sequences = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(charset->singles); i++)
        charset->singles[i] = malformed;
    for (unsigned i = 0; i < MIN(bytes_per_character, G_N_ELEMENTS(forms)); i++) {
        const struct form *form = is_gb18030 && i == 2 ? &gb18030_basic : forms[i];
        if (load_form(charset, client, name, form, error) < 0)
            return -1;
    }
    charset->extends_ascii = true;
    for (gunichar code = 0; code < 0x80; code++)
        charset->extends_ascii &= charset->singles[code].code == code;
    return 0;
}

struct charset *charset_load(struct client *client, const char *name, unsigned bytes_per_character,
                             struct error *error)
{
    static const struct {
        const char *name;
        decoder *decode;
        bool extends_ascii;
    } computed[] = {
        {"utf8mb4", decode_utf8, true}, {"utf8mb3", decode_utf8, true},
        {"binary", decode_utf8, true},  {"ascii", decode_ascii, true},
        {"ucs2", decode_ucs2, false},   {"utf32", decode_utf32, false},
        {"utf16", decode_utf16, false}, {"utf16le", decode_utf16le, false},
    };
    struct charset *charset = g_new0(struct charset, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(computed); i++) {
        if (strcmp(computed[i].name, name) == 0) {
            charset->decode = computed[i].decode;
            charset->extends_ascii = computed[i].extends_ascii;
            return charset;
        }
    }
    if (load_table(charset, client, name, bytes_per_character, error) < 0)
        g_clear_pointer(&charset, charset_free);
    return charset;
}

void charset_free(void *charset)
{
    g_clear_pointer(&((struct charset *)charset)->sequences, g_hash_table_unref);
    g_free(charset);
}

static inline bool is_ascii(struct slice bytes)
{
    uint64_t all = 0;
    size_t i = 0;

    for (uint64_t word; i + sizeof word <= bytes.length; i += sizeof word) {
        memcpy(&word, bytes.data + i, sizeof word);
        all |= word;
    }
    for (; i < bytes.length; i++)
        all |= (unsigned char)bytes.data[i];
    return (all & 0x8080808080808080) == 0;
}

struct slice charset_to_utf8(const struct charset *charset, struct slice bytes, GString *scratch)
{
    const size_t most_growth = 3;

    if (charset->extends_ascii && is_ascii(bytes))
        return bytes;
    if (charset->decode == decode_utf8 && g_utf8_validate_len(bytes.data, bytes.length, NULL))
        return bytes;

    g_string_truncate(scratch, 0);
    char *at = bytes_room(scratch, most_growth * bytes.length);
    while (bytes.length > 0) {
        struct character next = charset->decode(charset, bytes);
        size_t size = MAX(next.size, 1);
        if (next.code != NO_CHARACTER)
            at += g_unichar_to_utf8(next.code, at);
        for (size_t i = 0; next.code == NO_CHARACTER && i < size; i++)
            at += g_unichar_to_utf8(STRAY_BYTES + (unsigned char)bytes.data[i], at);
        bytes = (struct slice){bytes.data + size, bytes.length - size};
    }
    bytes_done(scratch, at);
    return slice_of(scratch);
}
