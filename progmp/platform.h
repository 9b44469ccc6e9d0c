/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the compiler and the machine take from their surroundings. */
#ifndef PROGMP_PLATFORM_H
#define PROGMP_PLATFORM_H

#ifdef __KERNEL__
#include <linux/stdarg.h>
#include <linux/stddef.h>
#include <linux/string.h>
#else
#include <stdarg.h>
#include <string.h>
#endif

#include "progmp.h"

#define PROGMP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
