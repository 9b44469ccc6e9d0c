// Watches what one end of a session sends, and saves it as scenarios of up to ten minutes.
#pragma once

#include <array>

#include "tunnel/recording.h"
#include "tunnel/streams.h"

namespace tunnel {

// Creates the folder. Throws InputError if nothing can be written there.
void prepare_record_folder(const std::string& folder);

class Recorder {
 public:
  Recorder(const Settings& settings, const Terms& peer, const Transport& transport, Streams& streams);

  // Just after the paths were observed.
  void tick(Nanoseconds now);
  // A failure goes to the log, and the tunnel carries on.
  void save();

 private:
  void add_rows(Nanoseconds now);

  const Settings& settings_;
  const Transport& transport_;
  Streams& streams_;
  Recording recording_;
  std::string name_;  // of its files, once it has been saved
  Nanoseconds row_began_at_ = monotonic_time();
  Nanoseconds saved_at_ = 0;
  std::size_t saved_rows_ = 0;
  std::uint64_t acknowledged_bytes_ = 0;
  std::array<PathCounters, mptcp::kMaxPaths> before_{};
  SparingLog log_;
};

}  // namespace tunnel
