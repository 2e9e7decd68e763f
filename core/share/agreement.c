#include "core/share/agreement.h"

#include "core/base/store.h"
#include "core/share/terms.h"

#define AGREED_FILE "agreed"

static char *key_for(const char *name)
{
    return g_strconcat("terms/", name, NULL);
}

static const char *shared_terms(const struct board *board, const char *name)
{
    g_autofree char *key = key_for(name);
    const struct note *note = board_get(board, key);

    return note != NULL ? note->text : "";
}

int agreement_check(struct agreement *agreement, const struct object *object,
                    const struct board *board, const char *name, const char *terms, bool may_change,
                    struct error *error)
{
    g_autofree char *key = key_for(name);

    if (agreement->agreed == NULL) {
        GString *text = store_read(object->directory, AGREED_FILE, error);
        if (text == NULL)
            return -1;
        agreement->agreed = g_string_free(text, FALSE);
    }
    if (board_is_posting(board, key) && strcmp(agreement->agreed, terms) == 0)
        return 0;
    return terms_check(terms, shared_terms(board, name), may_change ? agreement->agreed : NULL,
                       error);
}

bool agreement_holds(const struct board *board, const char *name, const char *terms)
{
    return strcmp(shared_terms(board, name), terms) == 0;
}

bool agreement_exists(const struct board *board, const char *name)
{
    return *shared_terms(board, name) != '\0';
}

int agreement_adopt(struct agreement *agreement, const struct object *object, struct board *board,
                    const char *name, const char *terms, struct error *error)
{
    g_autofree char *key = key_for(name);
    bool is_new = g_strcmp0(agreement->agreed, terms) != 0;

    if (is_new && store_write_text(object->directory, AGREED_FILE, terms, error) != 0)
        return -1;
    g_free(agreement->agreed);
    agreement->agreed = g_strdup(terms);
    if (!agreement_holds(board, name, terms) && (is_new || !board_is_posting(board, key)))
        board_post(board, key, terms, NULL);
    return 0;
}

void agreement_dissolve(struct board *board, const char *name)
{
    g_autofree char *key = key_for(name);

    board_post(board, key, NULL, NULL);
}
