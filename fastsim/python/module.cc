#include "fastsim/simulate.h"
#include "mptcp/python/convert.h"

NB_MODULE(_fast, module) { mptcp::define_simulate(module, fastsim::simulate); }
