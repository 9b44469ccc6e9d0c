// SPDX-License-Identifier: GPL-2.0-or-later
/* Output straight to the host. The guest's own file system would read the clock, and so change what is measured. */
#include <linux/slab.h>
#include <os.h>

#include "testbed.h"

enum { LONGEST_PRINT = 512 };

struct spool {
  int descriptor;
  size_t used;
  char buffer[60 * 1024];
};

static char* folder;

/* spool FOLDER: where on the host the output goes. */
int spool_command(const char* arguments) {
  folder = kstrdup(arguments, GFP_KERNEL);
  return folder ? 0 : -ENOMEM;
}

struct spool* spool_open(const char* name) {
  char* path __free(kfree) = folder ? kasprintf(GFP_KERNEL, "%s/%s", folder, name) : NULL;
  struct spool* spool = path ? kmalloc(sizeof(*spool), GFP_KERNEL) : NULL;

  if (!spool) return NULL;
  spool->used = 0;
  spool->descriptor = os_open_file(path, of_cloexec(of_trunc(of_create(of_write(OPENFLAGS())))), 0644);
  if (spool->descriptor >= 0) return spool;
  kfree(spool);
  return NULL;
}

void spool_flush(struct spool* spool) {
  for (size_t done = 0; done < spool->used;) {
    int written = os_write_file(spool->descriptor, spool->buffer + done, spool->used - done);

    if (written == -EINTR) continue;
    if (written <= 0) {
      testbed_fail("writing to the host", written);
      break;
    }
    done += written;
  }
  spool->used = 0;
}

void spool_write(struct spool* spool, const void* data, size_t bytes) {
  if (spool->used + bytes > sizeof(spool->buffer)) spool_flush(spool);
  memcpy(spool->buffer + spool->used, data, bytes);
  spool->used += bytes;
}

void spool_printf(struct spool* spool, const char* format, ...) {
  va_list arguments;

  if (spool->used + LONGEST_PRINT > sizeof(spool->buffer)) spool_flush(spool);
  va_start(arguments, format);
  spool->used += vscnprintf(spool->buffer + spool->used, LONGEST_PRINT, format, arguments);
  va_end(arguments);
}
