#include "mptcp/run_log.h"

#include <algorithm>
#include <cerrno>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "mptcp/subflow_view.h"

namespace mptcp {
namespace {

constexpr std::size_t kPortableRegisters = 6;

std::string json_string(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string json = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      json += {'\\', c};
    } else if (byte < ' ') {
      json += {'\\', 'u', '0', '0', kHex[byte / 16], kHex[byte % 16]};
    } else {
      json += c;
    }
  }
  return json + '"';
}

std::string field(std::string_view name, std::uint64_t value) {
  return json_string(name) + ':' + std::to_string(value);
}

void append_element(std::string& list, const std::string& element) {
  if (!list.empty()) list += ',';
  list += element;
}

// A further field, or nothing if none of these places has a name.
std::string named_state(const progmp_program& program, decltype(progmp_register_name)* name_of,
                        std::span<const std::uint32_t> values) {
  std::string fields;
  for (std::uint32_t index = values.size(); index-- > 0;) {
    if (const char* name = name_of(&program, index)) append_element(fields, field(name, values[index]));
  }
  return fields.empty() ? "" : ",\"state\":{" + fields + '}';
}

}  // namespace

RunLog::RunLog(LogSetup log, const std::vector<PathSetup>& paths)
    : log_(std::move(log)), limit_bytes_(log_.allowance_bytes), out_(log_.file, std::ios::app) {
  check();
  for (const PathSetup& path : paths) path_fields_.push_back("\"path\":" + json_string(path.name));
}

void RunLog::begin_run(Nanoseconds now, const progmp_program& program, const progmp_env& env, const SendQueues& queues,
                       std::uint32_t top_age_ms) {
  std::string subflows;
  for (std::uint32_t i = 0; i < env.subflow_count; ++i) {
    const auto& subflow = static_cast<const SubflowView&>(*env.subflows[i]);
    std::string fields = path_fields_[subflow.path()];
    for (int property = 0; property < PROGMP_SUBFLOW_PROPERTIES; ++property) {
      const char* name = progmp_property_name(static_cast<progmp_subflow_property>(property));
      append_element(fields, field(name, subflow.property[property]));
    }
    append_element(fields, field("USER", subflow.user[0]));
    append_element(subflows, '{' + fields + named_state(program, progmp_user_slot_name, subflow.user) + '}');
  }
  const std::uint64_t top = queues.find(PROGMP_Q, 0);
  record_ = log_.opening + "\"time_ms\":" + std::to_string(static_cast<double>(now) / kMillisecond) +
            ",\"subflows\":[" + subflows + "],\"queues\":{" + field("Q", queues.count(PROGMP_Q)) + ',' +
            field("QU", queues.count(PROGMP_QU)) + ',' + field("RQ", queues.count(PROGMP_RQ)) + "}," +
            field("send_window", env.send_window) + ',' + field("tag", top == SendQueues::kNone ? 0 : queues[top].tag) +
            ',' + field("age_ms", top_age_ms);
  limit_bytes_ = std::min(limit_bytes_ + log_.line_bytes, log_.max_bytes);
  prints_.clear();
  actions_.clear();
}

void RunLog::print(const char* text) {
  if (has_room()) append_element(prints_, json_string(text));
}

void RunLog::push(std::uint32_t line, std::size_t path, const Packet& packet) {
  add_action("push", line, path_fields_[path] + ',', packet);
}

void RunLog::drop(std::uint32_t line, const Packet& packet) { add_action("drop", line, "", packet); }

void RunLog::add_action(const char* action, std::uint32_t line, const std::string& path_field, const Packet& packet) {
  if (!has_room()) return;
  append_element(actions_, "{\"action\":" + json_string(action) + ',' + field("line", line) + ',' + path_field +
                               field("seq", packet.seq) + ',' + field("length", packet.length) + ',' +
                               field("tag", packet.tag) + '}');
}

void RunLog::end_run(const progmp_program& program, const progmp_env& env) {
  std::size_t shown = PROGMP_REGISTERS;
  while (shown > kPortableRegisters && env.registers[shown - 1] == 0) --shown;
  std::string registers;
  for (std::size_t i = 0; i < shown; ++i) append_element(registers, std::to_string(env.registers[i]));
  record_ += ",\"registers\":[" + registers + ']' + named_state(program, progmp_register_name, env.registers) +
             ",\"prints\":[" + prints_ + "],\"actions\":[" + actions_ + "]}\n";
  written_bytes_ += record_.size();
  if (written_bytes_ > limit_bytes_) throw LogOverflow();
  out_ << record_;
  check();
}

void RunLog::close() {
  out_.close();
  check();
}

void RunLog::check() const {
  if (out_.fail()) throw std::system_error(errno, std::generic_category());
}

}  // namespace mptcp
