/* Records that wait to be read back in order. Beyond a megabyte they go to a file without a name.
 */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

struct spool;

/* `directory` is borrowed. */
struct spool *spool_new(const char *directory);
void spool_free(void *spool);

int spool_add(struct spool *spool, uint8_t tag, struct slice record, struct error *error);

/* Grows with each record. spool_cut forgets those that came after it had this size. */
uint64_t spool_size(const struct spool *spool);
void spool_cut(struct spool *spool, uint64_t size);

/* Returns 1 and the next record, which lasts until the next call; 0 at the end; or -1. Cutting
 * starts the reading afresh. */
int spool_next(struct spool *spool, uint8_t *tag, struct slice *record, struct error *error);

/* Writes the records to a new file, and syncs it but not its directory. */
int spool_save(struct spool *spool, const char *path, struct error *error);
/* The result is only for reading. */
struct spool *spool_load(const char *path, struct error *error);
