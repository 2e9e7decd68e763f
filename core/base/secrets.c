#include "core/base/secrets.h"

#include "core/base/config.h"

#include <string.h>

/* Where passwords stand: group 1 leads up to one, group 2 is the password. The patterns take in
 * mistyped keys and commented lines, and err on the side of hiding too much. */
static const char *const places[] = {
    /* password = x */
    "^([^=:\\n]*(?:pass(?:word|wd)?|pwd)[ \\t\\x0b\\f\\x80-\\xff]*[=:][ \\t]*)(\\S[^\\r\\n]*)",
    /* password x */
    "^([ \\t]*password[ \\t]+)([^\\s=:][^\\r\\n]*)",
    /* scheme://user:x@host, but not scheme://host:5432/db?user=a@b */
    ("(://[^:/@\\r\\n]*(?:@[^:/@\\r\\n]*)?:)(?![0-9]+(?:,[^@/\\r\\n]*)?"
     "(?:/|\\?(?:sasl|security|ssl|user|password))[^@\\r\\n]*=)([^\\r\\n]+)(?=@)"),
    /* url = user:x@host */
    "^([^=\\n]*=(?![^\\n]*://)[^:=\\r\\n]*:)([^\\r\\n]+)(?=@)",
    "([?&](?:sasl[._-])?password=)([^&\\r\\n]+)",
    /* ?sslpassword=x, ?ssl.key.password=x */
    "([?&](?!sasl[._-]password)[\\w.-]+(?:password|secret)=)([^&\\r\\n]+)",
    /* ?scram_client_key=x, and any name with an escape in it, which may spell password */
    "([?&](?:scram_\\w+_key|[\\w.-]*%[\\w.%-]*)=)([^&\\r\\n]+)",
    /* url = host=h password=x */
    "(=(?:[^\\r\\n]*?[ \\t;'\"])?(?:password|pwd)[ \\t]*=[ \\t]*)(\\S[^\\r\\n]*)",
};

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
}

char *secrets_mask(const char *text)
{
    char *masked = g_strdup(text);

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(GRegex) place = compile(places[i]);
        g_autofree char *before = masked;
        masked = g_regex_replace(place, before, -1, 0, "\\1" SECRET_MASK, 0, NULL);
        if (masked == NULL)
            return g_strdup(SECRET_MASK "\n");
    }
    return masked;
}

bool secrets_present(const char *text)
{
    g_autofree char *masked = secrets_mask(text);

    return strcmp(masked, text) != 0;
}

/* Every part of the URL that decides which server is reached. */
static char *hosts_of(const char *text)
{
    g_autofree char *url = config_peek(text, "url");
    g_autoptr(GRegex) parts =
        compile("://(?:[^/@]*@)?([^/?]*)|[?&]((?:host|port|service|socket|\\w*%)[^&]*)");
    g_autoptr(GMatchInfo) match = NULL;
    GString *hosts = g_string_new(NULL);

    for (g_regex_match(parts, url != NULL ? url : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *part = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
        g_string_append_printf(hosts, "%s ", part);
    }
    return g_string_free(hosts, FALSE);
}

static gboolean restore_one(const GMatchInfo *match, GString *out, void *stored_passwords)
{
    g_autofree char *lead = g_match_info_fetch(match, 1);
    g_autofree char *written = g_match_info_fetch(match, 2);
    g_autofree char *trimmed = g_strchomp(g_strdup(written));
    const char *stored = g_hash_table_lookup(stored_passwords, lead);

    if (stored == NULL)
        stored = g_hash_table_lookup(stored_passwords, "");
    g_string_append(out, lead);
    g_string_append(out, stored != NULL && strcmp(trimmed, SECRET_MASK) == 0 ? stored : written);
    return FALSE;
}

/* Maps what leads up to a password to the last password so led, and "" to the very last. */
static GHashTable *passwords_at(GRegex *place, const char *text)
{
    GHashTable *passwords = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(place, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_hash_table_insert(passwords, g_match_info_fetch(match, 1), g_match_info_fetch(match, 2));
        g_hash_table_insert(passwords, g_strdup(""), g_match_info_fetch(match, 2));
    }
    return passwords;
}

char *secrets_restore(const char *text, const char *stored)
{
    g_autofree char *masked = secrets_mask(stored);
    g_autofree char *hosts = hosts_of(text);
    g_autofree char *stored_hosts = hosts_of(masked);
    char *restored = g_strdup(text);

    if (strcmp(text, masked) == 0) {
        g_free(restored);
        return g_strdup(stored);
    }
    bool is_same_host = *stored_hosts == '\0' || strcmp(hosts, stored_hosts) == 0;
    for (size_t i = 0; is_same_host && i < G_N_ELEMENTS(places); i++) {
        g_autoptr(GRegex) place = compile(places[i]);
        g_autoptr(GHashTable) passwords = passwords_at(place, stored);
        char *next = g_regex_replace_eval(place, restored, -1, 0, 0, restore_one, passwords, NULL);
        if (next != NULL) {
            g_free(restored);
            restored = next;
        }
    }
    return restored;
}
