// What each command does with the words that it was given. All throw InputError for bad ones.
#pragma once

#include <string>
#include <vector>

namespace tunnel {

// Empty for a flag that was not given.
struct Arguments {
  std::string key;
  std::string scheduler;
  std::vector<std::string> registers;
  std::vector<std::string> signals;
  std::string control;

  std::string record;
  std::string end_register;
  std::string congestion_control;
  std::string send_buffer;
  std::string receive_buffer;
  std::string datagram_queue;
  std::string path_timeout;
  std::string session_timeout;

  std::string listen;
  std::vector<std::string> allow;
  std::size_t max_sessions = 64;

  std::string server;
  std::vector<std::string> paths;
  std::vector<std::string> forwards;
  std::vector<std::string> socks_ports;
  std::string bind = "127.0.0.1";

  bool json = false;
};

void run_key(const Arguments& arguments);
void run_serve(const Arguments& arguments);
void run_connect(const Arguments& arguments);
void run_status(const Arguments& arguments);
void run_set(const Arguments& arguments);

}  // namespace tunnel
