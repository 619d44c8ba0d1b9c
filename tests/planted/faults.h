#pragma once

typedef enum {
#define FAULT(layer, name, scope) FAULT_##name,
#include "faults.def"
#undef FAULT
  NO_FAULT
} Fault;

/* That of the case at hand. */
extern Fault active_fault;

#define planted(name) (active_fault == FAULT_##name)
