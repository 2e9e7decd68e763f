/* Functions that standardise text, and hashes. Bytes that are no UTF-8 stay as they are. */
#include "core/rules/functions_parts.h"

#include <wchar.h>

enum {
    UNICHAR_ROOM = 6,
    FIRST_BEYOND_ASCII = 0x80,
};

static inline void put_character(gunichar character, GString *out)
{
    char *at = bytes_room(out, UNICHAR_ROOM);

    if (character < FIRST_BEYOND_ASCII || character >= STRAY_BYTE)
        *at++ = (char)character;
    else
        at += g_unichar_to_utf8(character, at);
    bytes_done(out, at);
}

static inline GString *map_characters(struct slice text, void (*put)(gunichar, GString *))
{
    GString *out = g_string_sized_new(text.length + UNICHAR_ROOM);

    for (struct reader in = reader_of(text); reader_has_more(&in);) {
        gunichar character = take_character(&in);
        (character < STRAY_BYTE ? put : put_character)(character, out);
    }
    return out;
}

static void put_lower(gunichar character, GString *out)
{
    put_character(character < FIRST_BEYOND_ASCII ? (gunichar)g_ascii_tolower((char)character)
                                                 : g_unichar_tolower(character),
                  out);
}

static void put_upper(gunichar character, GString *out)
{
    put_character(character < FIRST_BEYOND_ASCII ? (gunichar)g_ascii_toupper((char)character)
                                                 : g_unichar_toupper(character),
                  out);
}

static void put_folded(gunichar character, GString *out)
{
    char bytes[UNICHAR_ROOM];

    if (character < FIRST_BEYOND_ASCII) {
        put_lower(character, out);
        return;
    }

    g_autofree char *folded = g_utf8_casefold(bytes, g_unichar_to_utf8(character, bytes));
    g_string_append(out, folded);
}

/* Unicode's blocks of diacritics. Other marks, such as the vowels of Indic scripts, spell words. */
static bool is_accent(gunichar character)
{
    return (character >= 0x300 && character <= 0x36f) ||
           (character >= 0x1ab0 && character <= 0x1aff) ||
           (character >= 0x1dc0 && character <= 0x1dff) ||
           (character >= 0xfe20 && character <= 0xfe2f);
}

/* For the Latin letters that Unicode does not take apart. g_str_to_ascii lacks some, and spells
 * others differently from one release to the next. */
static void put_plain_letter(gunichar character, GString *out)
{
    static const wchar_t letters[] = L"ÆæÐðĐđĦħıĲĳĿŀŁłŊŋØøŒœẞßÞþŦŧ";
    static const char *const spellings[] = {"AE", "ae", "D",  "d",  "D",  "d",  "H",  "h", "i",
                                            "IJ", "ij", "L",  "l",  "L",  "l",  "N",  "n", "O",
                                            "o",  "OE", "oe", "SS", "ss", "TH", "th", "T", "t"};
    const wchar_t *found =
        character >= FIRST_BEYOND_ASCII ? wcschr(letters, (wchar_t)character) : NULL;

    G_STATIC_ASSERT(G_N_ELEMENTS(letters) == G_N_ELEMENTS(spellings) + 1);
    if (found != NULL)
        g_string_append(out, spellings[found - letters]);
    else
        put_character(character, out);
}

/* It goes character by character, because g_utf8_normalize takes quadratic time on some texts. */
static void put_unaccented(gunichar character, GString *out)
{
    gunichar base;
    gunichar mark;

    while (g_unichar_isalpha(character) && g_unichar_decompose(character, &base, &mark) &&
           (mark == 0 || is_accent(mark)))
        character = base;
    if (!is_accent(character))
        put_plain_letter(character, out);
}

GString *function_unaccent(struct slice text)
{
    return map_characters(text, put_unaccented);
}

/* Unicode's White_Space, of which GLib leaves out two. */
static void put_spaced(gunichar character, GString *out)
{
    if (!g_unichar_isspace(character) && character != '\v' && character != 0x85)
        put_character(character, out);
    else if (out->len > 0 && out->str[out->len - 1] != ' ')
        bytes_put_byte(out, ' ');
}

enum mapping {
    LOWER,
    UPPER,
    FOLD_CASE,
    UNACCENT,
    NORMALIZE_SPACE
};

static void map(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    static void (*const mappings[])(gunichar, GString *) = {put_lower, put_upper, put_folded,
                                                            put_unaccented, put_spaced};
    enum mapping mapping = (enum mapping)function_of(context)->variant;
    struct slice text = text_of(arguments[0]);

    if (text.data == NULL)
        return;

    GString *out = map_characters(text, mappings[mapping]);
    if (mapping == NORMALIZE_SPACE && out->len > 0 && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    give_text(context, out);
}

static void without_nul(sqlite3_context *context, int count G_GNUC_UNUSED,
                        sqlite3_value **arguments)
{
    struct slice text = text_of(arguments[0]);

    if (text.data == NULL)
        return;

    GString *out = g_string_sized_new(text.length);
    for (size_t at = 0; at < text.length; at++) {
        size_t length = strnlen(text.data + at, text.length - at);
        bytes_put(out, text.data + at, length);
        at += length;
    }
    give_text(context, out);
}

static void hash(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    struct slice bytes = text_of(arguments[0]);

    if (bytes.data != NULL)
        sqlite3_result_text(
            context,
            g_compute_checksum_for_data((GChecksumType)function_of(context)->variant,
                                        (const guchar *)bytes.data, bytes.length),
            -1, g_free);
}

const struct function text_functions[] = {
    {"lower", 1, LOWER, map},
    {"upper", 1, UPPER, map},
    {"casefold", 1, FOLD_CASE, map},
    {"unaccent", 1, UNACCENT, map},
    {"normalize_space", 1, NORMALIZE_SPACE, map},
    {"without_nul", 1, .call = without_nul},
    {"md5", 1, G_CHECKSUM_MD5, hash},
    {"sha1", 1, G_CHECKSUM_SHA1, hash},
    {"sha256", 1, G_CHECKSUM_SHA256, hash},
    {"sha512", 1, G_CHECKSUM_SHA512, hash},
    {0},
};
