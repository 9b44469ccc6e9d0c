// The command line. The exit status is 2 for bad input, and 1 for any other failure.
#include <CLI/CLI.hpp>
#include <csignal>

#include "tunnel/commands.h"
#include "tunnel/errors.h"

namespace tunnel {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);

    command("key", "Write a new key for both ends", run_key);
    option("FILE", words_.key, "", "A file that does not exist yet")->required();

    command("serve", "Accept clients, and carry their connections to the allowed targets", run_serve);
    option("--listen", words_.listen, "ADDRESS:PORT", "[::]:PORT is every address, IPv4 included")->required();
    option(
        "--allow", words_.allow, "HOST:PORT",
        "What clients may reach. HOST may be 10.0.0.0/8, or * for all but loopback and link-local addresses. PORT may "
        "be 8000-8099 or *")
        ->required();
    option("--max-sessions", words_.max_sessions, "N", "Clients at one time (64)")
        ->check(CLI::Range(1, 4096).description(""));
    add_options_of_both_ends();

    command("connect", "Carry local connections to a server, over several paths", run_connect);
    option("SERVER", words_.server, "ADDRESS:PORT", "Where the server listens")->required();
    option(
        "--path", words_.paths, "DEVICE_OR_ADDRESS",
        "A path, of up to 8. Add any of ,backup ,cost=1.5 ,name=wifi ,to=ADDRESS:PORT (another address of the server) "
        "and ,optional (it may be absent at first)");
    option("--forward", words_.forwards, "[udp:]PORT:HOST:PORT",
           "Carry a local port to a target, as the server sees it");
    option("--socks", words_.socks_ports, "PORT", "Be a SOCKS 5 proxy");
    option("--bind", words_.bind, "ADDRESS", "Where those ports listen (127.0.0.1). Whoever reaches them needs no key");
    add_options_of_both_ends();

    command("status", "Show each path of a running tunnel", run_status);
    command_->add_flag("--json", words_.json, "Print JSON");
    add_control();

    command("set", "Change the scheduler, its registers or a signal, without dropping a connection", run_set);
    add_scheduler("");
    add_control();
  }

  int run(int count, char** words) {
    try {
      app_.parse(count, words);
      return 0;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
  }

 private:
  void command(const char* name, const char* help, void (*run)(const Arguments&)) {
    command_ = app_.add_subcommand(name, help)->callback([this, run] { run(words_); });
  }

  template <typename T>
  CLI::Option* option(const char* name, T& value, const char* form, const std::string& help) {
    return command_->add_option(name, value, help)->type_name(form);
  }

  void add_scheduler(const std::string& unless_given) {
    option("--scheduler", words_.scheduler, "S",
           "For what this end sends: a ProgMP file or a built-in name, perhaps with constants, as in tap:R1=1000" +
               unless_given);
    option("--register", words_.registers, "R1=5", "Set a register");
    option("--signal", words_.signals, "PATH=-67",
           "A reading of a path's signal, such as its RSSI, for both ends' SIGNAL");
  }

  void add_control() {
    option("--control", words_.control, "SOCKET", "For status and set; needed only to choose among several tunnels");
  }

  void add_options_of_both_ends() {
    option("--key", words_.key, "FILE", "The key that both ends have")->required();
    add_scheduler(" (min_rtt)");
    option("--end-register", words_.end_register, "R2", "Is 1 once an application's write is all in Q, and else 0");
    option("--record", words_.record, "DIR", "Write what this end sends as scenarios, for evolve");
    option("--congestion-control", words_.congestion_control, "NAME",
           "Of the paths, for what this end sends (the system's)");
    option("--send-buffer", words_.send_buffer, "SIZE", "The room for Q and QU (4MiB)");
    option("--receive-buffer", words_.receive_buffer, "SIZE", "The session's window for what this end receives (4MiB)");
    option("--datagram-queue", words_.datagram_queue, "SIZE",
           "Datagrams are dropped while this much of them waits (256KiB)");
    option("--path-timeout", words_.path_timeout, "TIME",
           "A path on which nothing arrives for this long is closed (10s)");
    option("--session-timeout", words_.session_timeout, "TIME", "A session without a path for this long is lost (60s)");
    add_control();
  }

  CLI::App app_{"Carry TCP and UDP over several links at once, under a ProgMP scheduler", "neatmp tunnel"};
  CLI::App* command_ = nullptr;
  Arguments words_;
};

}  // namespace
}  // namespace tunnel

int main(int count, char** words) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return tunnel::CommandLine().run(count, words);
  } catch (const std::exception& error) {
    tunnel::log(std::string("error: ") + error.what());
    return dynamic_cast<const tunnel::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
