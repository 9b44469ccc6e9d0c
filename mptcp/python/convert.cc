#include "mptcp/python/convert.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <unordered_map>

#include "mptcp/run_log.h"

namespace nb = nanobind;

namespace mptcp {
namespace {

template <typename T>
void read(nb::handle object, const char* name, T& value) {
  value = nb::cast<T>(object.attr(name));
}

// Without a copy: a trace or a write schedule can have millions of entries.
template <typename T>
std::span<const T> borrow(nb::handle object, const char* name, Setup& borrower) {
  using Array = nb::ndarray<const T, nb::ndim<1>, nb::c_contig>;
  const auto array = std::make_shared<const Array>(nb::cast<Array>(object.attr(name)));
  borrower.borrowed.push_back(array);
  return {array->data(), array->size()};
}

template <typename T>
std::vector<T> read_each(nb::handle object, const char* name, T (*convert)(nb::handle)) {
  std::vector<T> all;
  const nb::object elements = object.attr(name);
  for (const nb::handle element : elements) all.push_back(convert(element));
  return all;
}

std::vector<Phase> phases_from(nb::handle array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_ND) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  if (view.itemsize != sizeof(Phase) || view.len == 0) throw std::invalid_argument("these are not a link's phases");
  const auto* rows = static_cast<const Phase*>(view.buf);
  return {rows, rows + view.len / view.itemsize};
}

LinkSetup link_from(nb::handle object, nb::handle phases, Setup& borrower) {
  LinkSetup link;
  link.phases = phases_from(phases);
  read(object, "queue_packets", link.queue_packets);
  read(object, "queue_bytes", link.queue_bytes);
  link.aqm = static_cast<Aqm>(nb::cast<std::uint8_t>(object.attr("aqm")));
  read(object, "reorder", link.reorder);
  read(object, "reorder_delay_ns", link.reorder_delay);
  if (const nb::object trace = object.attr("trace"); !trace.is_none()) {
    link.trace = {borrow<Nanoseconds>(trace, "starts_ns", borrower), borrow<double>(trace, "rates_bps", borrower),
                  nb::cast<Nanoseconds>(trace.attr("period_ns"))};
  }
  return link;
}

void add_return_links(nb::handle links, nb::handle phases, Setup& setup) {
  setup.first_return_link = setup.links.size();
  for (const nb::handle object : links) {
    LinkSetup link;
    link.phases = phases_from(phases[setup.links.size()]);
    read(object, "return_queue_packets", link.queue_packets);
    setup.links.push_back(std::move(link));
  }
}

RegisterChange register_change_from(nb::handle object) {
  RegisterChange change;
  read(object, "at_ns", change.at);
  read(object, "index", change.index);
  read(object, "value", change.value);
  return change;
}

PathSetup path_from(nb::handle object, Setup& borrower) {
  PathSetup path;
  read(object, "name", path.name);
  read(object, "links", path.links);
  read(object, "backup", path.backup);
  read(object, "backup_flips_ns", path.backup_flips);
  read(object, "cost_thousandths", path.cost_thousandths);
  read(object, "join_ns", path.join);
  if (const nb::object signal = object.attr("signal"); !signal.is_none()) {
    path.signal = {borrow<Nanoseconds>(signal, "starts_ns", borrower), borrow<double>(signal, "values", borrower)};
  }
  return path;
}

CrossSetup cross_from(nb::handle object) {
  CrossSetup cross;
  read(object, "links", cross.links);
  read(object, "udp_rate_bps", cross.udp_rate_bps);
  read(object, "congestion_control", cross.congestion_control);
  read(object, "start_ns", cross.start);
  read(object, "stop_ns", cross.stop);
  return cross;
}

ClientSetup client_from(nb::handle object) {
  ClientSetup client;
  read(object, "writes", client.first);
  read(object, "least_way_back_ns", client.least_way_back);
  client.deliver = [deliver = nb::object(object.attr("deliver"))](Nanoseconds time) {
    return nb::cast<ClientSetup::Writes>(deliver(time));
  };
  return client;
}

WorkloadSetup workload_from(nb::handle object, nb::handle writes, nb::handle client, Setup& borrower) {
  WorkloadSetup workload;
  read(object, "end_register", workload.end_register);
  read(object, "_coded_bytes", workload.coded_bytes);
  if (!client.is_none()) workload.client = client_from(client);
  workload.bulk = writes.is_none() && client.is_none();
  if (writes.is_none()) return workload;
  workload.due = borrow<Nanoseconds>(writes, "due_ns", borrower);
  workload.sizes_bytes = borrow<std::int64_t>(writes, "sizes_bytes", borrower);
  workload.tags = borrow<std::int64_t>(writes, "tags", borrower);
  if (workload.sizes_bytes.size() != workload.due.size() || workload.tags.size() != workload.due.size()) {
    throw std::invalid_argument("the arrays of the write schedule differ in length");
  }
  return workload;
}

LogSetup log_from(nb::handle object) {
  LogSetup log;
  log.file = nb::cast<nb::bytes>(object.attr("file").attr("__bytes__")()).c_str();
  read(object, "opening", log.opening);
  read(object, "line_bytes", log.line_bytes);
  read(object, "allowance_bytes", log.allowance_bytes);
  read(object, "max_bytes", log.max_bytes);
  return log;
}

nb::object to_array(std::vector<double>&& values) {
  auto owned = std::make_unique<std::vector<double>>(std::move(values));
  const nb::capsule owner(owned.get(), [](void* held) noexcept { delete static_cast<std::vector<double>*>(held); });
  std::vector<double>& kept = *owned.release();
  return nb::ndarray<nb::numpy, double, nb::ndim<1>>(kept.data(), {kept.size()}, owner).cast();
}

nb::list to_list(const std::vector<FlowCounters>& flows) {
  nb::list list;
  for (const FlowCounters& flow : flows) {
    nb::dict entry;
    entry["bytes_sent"] = flow.bytes_sent;
    entry["bytes_delivered"] = flow.bytes_delivered;
    entry["retransmissions"] = flow.retransmissions;
    entry["packets_arrived"] = flow.packets_arrived;
    entry["delay_sum_ms"] = flow.delay_sum_ns / kMillisecond;
    entry["rtt_ms"] =
        flow.rtt_samples == 0 ? 0 : flow.rtt_sum_ns / static_cast<double>(flow.rtt_samples) / kMillisecond;
    list.append(entry);
  }
  return list;
}

double thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / kSecond;
}

// A search takes its programs from scenario to scenario, and compiling can take a tenth as long as a short run.
const Program& compiled(const std::string& source) {
  constexpr std::size_t kMostPrograms = 64;
  thread_local std::unordered_map<std::string, Program> programs;
  if (programs.size() == kMostPrograms && !programs.contains(source)) programs.clear();
  return programs.try_emplace(source, source).first->second;
}

// glibc hands a run's buffers back to the kernel, and the next run faults them in again, unless it has once seen a
// larger block freed (M_MMAP_THRESHOLD in mallopt(3)).
void keep_buffers_between_runs() {
  constexpr std::size_t kBlockBytes = 8 << 20;
  void* volatile block = std::malloc(kBlockBytes);
  std::free(block);
}

}  // namespace

Setup setup_from(nb::handle object, nb::handle phases, nb::handle client) {
  Setup setup;
  read(object, "seed", setup.seed);
  read(object, "duration_ns", setup.duration);
  read(object, "congestion_control", setup.congestion_control);
  read(object, "mss", setup.mss);
  read(object, "receive_buffer_bytes", setup.receive_buffer_bytes);
  read(object, "send_buffer_bytes", setup.send_buffer_bytes);
  read(object, "trace_start_ns", setup.trace_start);
  const nb::object links = object.attr("links");
  for (const nb::handle link : links) setup.links.push_back(link_from(link, phases[setup.links.size()], setup));
  setup.reorders = std::ranges::any_of(setup.links, [](const LinkSetup& link) { return link.reorder != 0; });
  if (nb::len(phases) > setup.links.size()) add_return_links(links, phases, setup);
  const nb::object paths = object.attr("paths");
  for (const nb::handle path : paths) setup.paths.push_back(path_from(path, setup));
  setup.cross = read_each(object, "cross", cross_from);
  setup.workload = workload_from(object.attr("workload"), object.attr("writes"), client, setup);
  setup.register_changes = read_each(object, "register_changes", register_change_from);
  return setup;
}

nb::dict to_dict(Counters&& counters, double cpu_seconds) {
  nb::dict dict;
  dict["bytes_delivered"] = counters.bytes_delivered;
  dict["paths"] = to_list(counters.paths);
  dict["cross"] = to_list(counters.cross);
  dict["written_ms"] = to_array(std::move(counters.written_ms));
  dict["latency_ms"] = to_array(std::move(counters.latency_ms));
  dict["samples_delivered"] = counters.samples_delivered;
  dict["warnings"] = counters.warnings;
  dict["cpu_seconds"] = cpu_seconds;
  return dict;
}

void define_simulate(nb::module_& module, Simulator simulator) {
  keep_buffers_between_runs();
  const auto simulate = [simulator](nb::handle python_setup, nb::handle phases, const std::string& source,
                                    nb::handle log, nb::handle client) {
    Setup setup = setup_from(python_setup, phases, client);
    if (!log.is_none()) setup.log = log_from(log);
    try {
      const double started = thread_cpu_seconds();
      Counters counters = simulator(setup, compiled(source));
      return to_dict(std::move(counters), thread_cpu_seconds() - started);
    } catch (const LogOverflow&) {
      throw nb::buffer_error("the log reached its limit");
    } catch (const std::system_error& error) {
      PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.code().message()).ptr());
      throw nb::python_error();
    }
  };
  module.def("simulate", simulate, nb::arg("setup"), nb::arg("phases"), nb::arg("source"), nb::arg("log").none(),
             nb::arg("client").none());
}

}  // namespace mptcp
