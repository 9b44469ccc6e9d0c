// Preloaded into the tunnel by the `tunnel` engine alone. The guest's clock stands still while a process computes, yet
// each reading is a system call there, and half of all that the tunnel makes. So a reading lasts until the next wait.
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct epoll_event;

static struct timespec reading;
static bool is_current;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
int clock_gettime(clockid_t clock, struct timespec* time) {
  if (clock != CLOCK_MONOTONIC) return (int)syscall(SYS_clock_gettime, clock, time);
  if (!is_current) syscall(SYS_clock_gettime, clock, &reading);
  is_current = true;
  *time = reading;
  return 0;
}

int epoll_wait(int poller, struct epoll_event* events, int count, int timeout_ms) {
  is_current = false;
  return (int)syscall(SYS_epoll_pwait, poller, events, count, timeout_ms, NULL, 0);
}
