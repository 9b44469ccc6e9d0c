// SPDX-License-Identifier: GPL-2.0-or-later
/* The entry for modules that `neatmp translate --c` wrote. Linux itself refuses those of another release. */
#include "rbs.h"

#include <linux/module.h>

int mptcp_rbs_adopt_module(const struct progmp_precompiled* precompiled, struct module* module) {
  const char* reason = "it was built for another version of the ProgMP patch";
  int error = -ENOEXEC;

  if (!strcmp(precompiled->interface, PROGMP_INTERFACE)) error = rbs_program_adopt(precompiled, module);
  if (!error) return 0;
  if (error == -ENODATA) reason = "its program is not loaded; deploy that first";
  if (error == -EBUSY) reason = "its program has a module already";
  if (error == -ESTALE) reason = "it was built from another text of the program, or that was loaded with opt at 0";
  pr_warn("cannot use the module %s: %s\n", module_name(module), reason);
  return error;
}
EXPORT_SYMBOL_GPL(mptcp_rbs_adopt_module);
