#include <nanobind/nanobind.h>

#include "mptcp/python/convert.h"
#include "ns3-mptcp/simulation.h"

NB_MODULE(_ns3, module) { mptcp::define_simulate(module, ns3mptcp::simulate); }
