/* Durable files in the state directory. Any thread may call these. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

#include <sys/types.h>

/* Sets aside some space in `state_directory`. A write that finds the disk full spends it. */
void store_set_up_reserve(const char *state_directory);

/* Replaces a file, whole or not at all, and returns once that is durable. */
int store_write(const char *directory, const char *name, struct slice content, struct error *error);
int store_write_text(const char *directory, const char *name, const char *text,
                     struct error *error);

/* Returns the content, which is empty if there is no such file, or NULL on failure. */
GString *store_read(const char *directory, const char *name, struct error *error);

int store_rename(const char *directory, const char *from, const char *to, struct error *error);
int store_make_directory(const char *directory, const char *name, struct error *error);
int store_sync_directory(const char *directory, struct error *error);
void store_remove_tree(const char *path);

/* Whole transfers. They fail with errno set, which is ENODATA for a read past the end. */
int store_write_at(int fd, const void *data, size_t length, uint64_t position);
int store_read_at(int fd, void *data, size_t length, uint64_t position);

/* store_write_at and a sync, spending the reserve if need be. */
int store_overwrite(int fd, const void *data, size_t length, uint64_t position);

/* The bytes left on the disk that holds `path`. */
uint64_t store_free_bytes(const char *path);
