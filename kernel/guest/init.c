// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Process 1 of a guest. The root is the host's, read-only. It mounts the guest's own folders, runs one command and
 * stops the machine. It talks to the host through the control folder (see neatmp/_kernel/guest.py):
 *   job             NUL-terminated entries, each led by a letter: a(rgument), e(nvironment), d(irectory to start in),
 *                   r or w (a host folder to mount at its own path, read-only or writable)
 *   stdout, stderr  the command's output
 *   status          its exit status, written last
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST_ROOT "/dev/.host"
#define CONTROL "/dev/.control"

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127, SIGNALLED = 128 };

/* QEMU has no power switch without ACPI, but exits on a reboot. */
static bool in_qemu;

static _Noreturn void stop_machine(void) {
  sync();
  reboot(in_qemu ? RB_AUTOBOOT : RB_POWER_OFF);
  _exit(1);
}

static void require(bool done, const char* what) {
  if (done) return;
  dprintf(STDERR_FILENO, "init: %s: %s\n", what, strerror(errno));
  stop_machine();
}

static void make_folders(const char* path) {
  char* copy = strdup(path);
  for (char* slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(copy, 0755);
    *slash = '/';
  }
  mkdir(copy, 0755);
  free(copy);
}

static void mount_new(const char* type, const char* path) {
  make_folders(path);
  require(mount(type, path, type, 0, NULL) == 0, path);
}

static void mount_host(const char* host_path, const char* path, bool writable) {
  char source[PATH_MAX];
  snprintf(source, sizeof(source), HOST_ROOT "%s", host_path);
  make_folders(path);
  require(mount(source, path, NULL, MS_BIND, NULL) == 0, path);
  if (!writable) require(mount(NULL, path, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) == 0, path);
}

static void mount_system(void) {
  /* Until /proc is the guest's, it is the host's, where "self" is the emulator, which runs in the control folder. */
  char control[PATH_MAX] = "";
  require(readlink("/proc/self/cwd", control, sizeof(control) - 1) > 0, "/proc/self/cwd");

  make_folders(HOST_ROOT);
  require(in_qemu ? mount("host", HOST_ROOT, "9p", 0, "trans=virtio,msize=262144") == 0
                  : mount("host", HOST_ROOT, "hostfs", 0, NULL) == 0,
          HOST_ROOT);
  mount_host(control, CONTROL, true);
  mount_new("proc", "/proc");
  mount_new("sysfs", "/sys");
  if (!in_qemu) mount_new("devpts", "/dev/pts");
  mount_new("tmpfs", "/dev/shm");
  mount_new("tmpfs", "/run");
  mount_new("tmpfs", "/tmp");
  require(symlink("/proc/self/fd", "/dev/fd") == 0 && symlink("fd/0", "/dev/stdin") == 0 &&
              symlink("fd/1", "/dev/stdout") == 0 && symlink("fd/2", "/dev/stderr") == 0,
          "/dev/fd");
}

static void raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  int descriptor = socket(AF_INET, SOCK_DGRAM, 0);
  require(ioctl(descriptor, SIOCSIFFLAGS, &request) == 0, "lo");
  close(descriptor);
}

/* Carries out every entry but the arguments, which it returns. */
static char** prepare_job(void) {
  FILE* job = fopen(CONTROL "/job", "re");
  require(job != NULL, "job");
  clearenv();
  char** arguments = NULL;
  size_t count = 0;
  size_t capacity = 0;
  for (char* entry = NULL; getdelim(&entry, &capacity, '\0', job) > 0; entry = NULL) {
    char* value = entry + 1;
    if (*entry == 'a') {
      arguments = reallocarray(arguments, count + 2, sizeof(*arguments));
      arguments[count++] = value;
      arguments[count] = NULL;
    } else if (*entry == 'e') {
      putenv(value);
    } else if (*entry == 'd') {
      require(chdir(value) == 0 && symlink(value, "/run/scratch") == 0, value);
    } else {
      mount_host(value, value, *entry == 'w');
    }
  }
  fclose(job);
  require(umount2(HOST_ROOT, MNT_DETACH) == 0, HOST_ROOT);
  return arguments;
}

static void redirect(int descriptor, const char* path, int flags) { dup2(open(path, flags | O_CLOEXEC), descriptor); }

static int run(char** arguments) {
  pid_t command = fork();
  require(command >= 0, "fork");
  if (command == 0) {
    setsid();
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, CONTROL "/stdout", O_WRONLY | O_APPEND);
    redirect(STDERR_FILENO, CONTROL "/stderr", O_WRONLY | O_APPEND);
    execvp(arguments[0], arguments);
    int status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    perror(arguments[0]);
    _exit(status);
  }
  int status = 0;
  while (wait(&status) != command) continue;
  kill(-1, SIGKILL);
  while (wait(NULL) > 0) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

int main(int argc, char** argv) {
  if (getpid() != 1) return 1;
  in_qemu = argc > 1 && strcmp(argv[argc - 1], "qemu") == 0;
  mount_system();
  raise_loopback();
  int status = run(prepare_job());
  dprintf(open(CONTROL "/status", O_WRONLY | O_CREAT, 0644), "%d\n", status);
  stop_machine();
}
