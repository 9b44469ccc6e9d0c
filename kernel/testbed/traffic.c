// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The applications: a thread that writes and a thread that reads for each flow, on sockets that a process has
 * connected. The workload's writes and reads are recorded as marks, and what it receives is checked. Its sockets are
 * the ends of a Multipath TCP connection, or plain TCP to and from the tunnel.
 */
#include <linux/kthread.h>
#include <linux/prandom.h>
#include <net/tcp.h>

#include "protocol.h"
#include "testbed.h"

enum {
  OPTION_REGISTER = 45,
  OPTION_TAG = 46,
  TCP_WRITE_PACKETS = 4,
  PATTERN_BYTES = 65521, /* a prime, so that data in the wrong place differs */
};

/* By this time, the stream had been written or read up to this offset. */
struct mark {
  s64 time_ns;
  s64 offset;
};

/* A row of the file `schedule`, which is read as the run goes. */
struct scheduled_write {
  s64 due_ns;
  u64 bytes;
  s64 tag; /* -1 for none */
};

/* What the host says to a mark in the pipe `deliveries`, where the workload reacts to them. */
struct answer {
  s64 writes;  /* that it has added to the schedule */
  u64 awaited; /* the offset at which it wants the next mark */
};

struct flow {
  struct socket *sender, *receiver;
  u32 packet_bytes;
  s64 start_ns, stop_ns;
  u64 rate_bps; /* UDP's */
};

static struct {
  struct flow* flow;
  u64 buffer_bytes;
  int end_register;       /* -1 for none */
  struct spool* schedule; /* NULL for bulk */
  s64 writes_left;
  struct scheduled_write next;
  u64 done_bytes; /* of that write */
  struct spool *deliveries, *answers;
  struct answer answer;

  u64 written;
  struct kvec* pieces;
  struct spool *writes, *reads;
} workload;

static u8 pattern[2 * PATTERN_BYTES]; /* twice over, so that a period from any offset is in one piece */
static u8 received[PATTERN_BYTES];

static void add_mark(struct spool* spool, s64 time_ns, u64 offset) {
  struct mark mark = {time_ns, offset};

  if (testbed_measuring(time_ns)) spool_write(spool, &mark, sizeof(mark));
}

static void set_option(int option, const void* value, size_t bytes) {
  struct socket* sender = workload.flow->sender;
  int error = sender->ops->setsockopt(sender, IPPROTO_TCP, option, KERNEL_SOCKPTR((void*)value), bytes);

  if (error) testbed_fail("setting a register or a tag", error);
}

static void set_end_register(u32 value) {
  u32 option[] = {workload.end_register, value};

  if (workload.end_register >= 0) set_option(OPTION_REGISTER, option, sizeof(option));
}

/* NULL for the tunnel. */
static struct mptcp_sock* multipath_socket(void) {
  struct sock* sk = workload.flow->sender->sk;

  return sk->sk_protocol == IPPROTO_MPTCP ? mptcp_sk(sk) : NULL;
}

/* The tunnel has a send buffer of its own, and a write to it blocks while that is full. */
static u64 room_bytes(void) {
  const struct mptcp_sock* msk = multipath_socket();

  return workload.buffer_bytes - (msk ? READ_ONCE(msk->write_seq) - READ_ONCE(msk->snd_una) : 0);
}

/* To a program, an unfinished write is one without PSH. The stock scheduler would hold its end back instead. */
static bool write_stream(u64 bytes, bool finished, s64 now) {
  bool more = !finished && multipath_socket() && strcmp(multipath_socket()->sched->name, "rbs") == 0;
  struct msghdr message = {.msg_flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0)};
  size_t count = DIV_ROUND_UP(bytes, PATTERN_BYTES);
  int result;

  for (size_t i = 0; i < count; i++) {
    workload.pieces[i] = (struct kvec){pattern + workload.written % PATTERN_BYTES, PATTERN_BYTES};
  }
  workload.written += bytes;
  add_mark(workload.writes, now, workload.written);
  result = kernel_sendmsg(workload.flow->sender, &message, workload.pieces, count, bytes);
  if (result != bytes) testbed_fail("writing to the connection", min(result, 0));
  return result == bytes;
}

static void read_next_write(void) {
  if (workload.writes_left > 0) {
    int error = spool_read(workload.schedule, &workload.next, sizeof(workload.next));

    workload.writes_left--;
    if (!error) return;
    testbed_fail("reading the write schedule", error);
  }
  workload.next.due_ns = testbed_duration_ns + NSEC_PER_SEC;
}

/* The whole guest waits for the host, so the answer takes none of its time. */
static void tell_client(s64 now, u64 offset) {
  struct mark mark = {now, offset};
  int error;

  spool_write(workload.deliveries, &mark, sizeof(mark));
  spool_flush(workload.deliveries);
  error = spool_read(workload.answers, &workload.answer, sizeof(workload.answer));
  if (error) return testbed_fail("asking the workload for its next writes", error);
  workload.writes_left += workload.answer.writes;
  if (workload.next.due_ns < testbed_duration_ns) return;
  read_next_write();
  wake_up_interruptible(sk_sleep(workload.flow->sender->sk));
}

/* Writes as many whole packets of the next write as fit. Returns false if none does. */
static bool write_scheduled(s64 now) {
  u64 done = workload.done_bytes;
  u64 left = workload.next.bytes - done;
  u64 bytes = left <= room_bytes() ? left : rounddown(room_bytes(), workload.flow->packet_bytes);
  u32 tag = workload.next.tag;

  if (!bytes) return false;
  if (!done && workload.next.tag >= 0) set_option(OPTION_TAG, &tag, sizeof(tag));
  if (!done) set_end_register(bytes == left);
  if (!write_stream(bytes, bytes == left, now)) return false;
  if (done && bytes == left) set_end_register(1);
  workload.done_bytes = bytes == left ? 0 : done + bytes;
  if (bytes == left) read_next_write();
  return true;
}

static bool write_bulk(s64 now) {
  u64 bytes = rounddown(room_bytes(), workload.flow->packet_bytes);

  return bytes && write_stream(bytes, false, now);
}

/* SOCK_NOSPACE is what makes an ACK wake a writer, and also what lets Linux grow the subflows' own send buffers. */
static void wait_for_ack(s64 until_ns) {
  struct socket* sender = workload.flow->sender;
  ktime_t until = testbed_ktime(until_ns);
  DEFINE_WAIT(wait);

  set_bit(SOCK_NOSPACE, &sender->flags);
  prepare_to_wait(sk_sleep(sender->sk), &wait, TASK_INTERRUPTIBLE);
  schedule_hrtimeout(&until, HRTIMER_MODE_ABS);
  finish_wait(sk_sleep(sender->sk), &wait);
}

static int write_workload(void* unused) {
  testbed_sleep_until(0);
  for (s64 now = 0; now < testbed_duration_ns; now = testbed_now()) {
    if (workload.next.due_ns > now) {
      wait_for_ack(workload.next.due_ns);
    } else if (!(workload.schedule ? write_scheduled(now) : write_bulk(now))) {
      wait_for_ack(testbed_duration_ns);
    }
  }
  return 0;
}

static int read_workload(void* unused) {
  struct msghdr message = {};
  struct kvec piece = {received, sizeof(received)};
  u64 offset = 0;
  int bytes;

  while ((bytes = kernel_recvmsg(workload.flow->receiver, &message, &piece, 1, sizeof(received), 0)) > 0) {
    if (memcmp(received, pattern + offset % PATTERN_BYTES, bytes) != 0) {
      testbed_fail("the connection delivered other data than was written", -EILSEQ);
    }
    s64 now = testbed_now();

    offset += bytes;
    add_mark(workload.reads, now, offset);
    if (workload.answers && offset >= workload.answer.awaited && testbed_measuring(now)) tell_client(now, offset);
  }
  testbed_fail("reading from the connection", bytes);
  return 0;
}

static int send_packets(struct flow* flow, u32 bytes) {
  struct msghdr message = {.msg_flags = MSG_NOSIGNAL};
  struct kvec piece = {pattern, bytes};

  return kernel_sendmsg(flow->sender, &message, &piece, 1, bytes);
}

/* The socket's TCP_NOTSENT_LOWAT keeps little unsent, so that the flow stops soon after its last write. */
static int write_tcp(void* argument) {
  struct flow* flow = argument;
  u32 bytes = min_t(u32, TCP_WRITE_PACKETS, U16_MAX / flow->packet_bytes) * flow->packet_bytes;

  testbed_sleep_until(flow->start_ns);
  while (testbed_now() < flow->stop_ns && send_packets(flow, bytes) > 0) continue;
  return 0;
}

static int write_udp(void* argument) {
  struct flow* flow = argument;
  u64 bits = (flow->packet_bytes + sizeof(struct iphdr) + sizeof(struct udphdr)) * BITS_PER_BYTE;

  for (u64 sent = 0;; sent++) {
    s64 due_ns = flow->start_ns + mul_u64_u64_div_u64(sent * bits, NSEC_PER_SEC, flow->rate_bps);

    if (due_ns >= flow->stop_ns) return 0;
    testbed_sleep_until(due_ns);
    send_packets(flow, flow->packet_bytes);
  }
}

static int discard(void* argument) {
  struct flow* flow = argument;
  struct msghdr message = {};
  char nothing;
  struct kvec piece = {&nothing, sizeof(nothing)};
  /* With MSG_TRUNC, TCP copies nothing whatever the length, and UDP drops the rest of the datagram. */
  size_t bytes = sk_is_tcp(flow->receiver->sk) ? INT_MAX : sizeof(nothing);

  while (kernel_recvmsg(flow->receiver, &message, &piece, 1, bytes, MSG_TRUNC) > 0) continue;
  return 0;
}

/* Reads SENDER RECEIVER PACKET_BYTES, the first two being descriptors of the calling process, and moves past them. */
static struct flow* new_flow(const char** arguments) {
  struct flow* flow = kzalloc(sizeof(*flow), GFP_KERNEL);
  int sender, receiver, used, error;

  if (!flow || sscanf(*arguments, "%d %d %u%n", &sender, &receiver, &flow->packet_bytes, &used) != 3) return NULL;
  *arguments += used;
  flow->sender = sockfd_lookup(sender, &error);
  flow->receiver = sockfd_lookup(receiver, &error);
  return flow->sender && flow->receiver && flow->packet_bytes && flow->packet_bytes <= U16_MAX ? flow : NULL;
}

static int start_threads(int (*write)(void*), int (*read)(void*), struct flow* flow) {
  return PTR_ERR_OR_ZERO(kthread_run(read, flow, "reader")) ?: PTR_ERR_OR_ZERO(kthread_run(write, flow, "writer"));
}

/*
 * workload SENDER RECEIVER PACKET_BYTES SEND_BUFFER WRITES END_REGISTER: WRITES is a count, or one of the
 * following.
 */
enum { WRITES_ENDLESS = -1, WRITES_FROM_HOST = -2 /* it adds them as the run goes */ };

int workload_command(const char* arguments) {
  struct rnd_state random;

  if (workload.flow) return -EBUSY;
  workload.flow = new_flow(&arguments);
  if (!workload.flow) return -EINVAL;
  if (sscanf(arguments, "%llu %lld %d", &workload.buffer_bytes, &workload.writes_left, &workload.end_register) != 3) {
    return -EINVAL;
  }
  if (workload.writes_left != WRITES_ENDLESS) {
    workload.schedule = spool_open_input("schedule");
    if (!workload.schedule) return -EIO;
    if (workload.writes_left == WRITES_FROM_HOST) {
      workload.writes_left = 0;
      workload.deliveries = spool_open("deliveries");
      workload.answers = spool_open_input("answers");
      if (!workload.deliveries || !workload.answers) return -EIO;
    }
    read_next_write();
    if (workload.answers) tell_client(0, 0);
  }
  workload.pieces = kvmalloc_array(workload.buffer_bytes / PATTERN_BYTES + 1, sizeof(struct kvec), GFP_KERNEL);
  workload.writes = spool_open("writes");
  workload.reads = spool_open("reads");
  if (!workload.pieces || !workload.writes || !workload.reads) return -ENOMEM;

  prandom_seed_state(&random, testbed_seed);
  prandom_bytes_state(&random, pattern, PATTERN_BYTES);
  memcpy(pattern + PATTERN_BYTES, pattern, PATTERN_BYTES);
  return start_threads(write_workload, read_workload, workload.flow);
}

/* tcp SENDER RECEIVER PACKET_BYTES START STOP */
int tcp_command(const char* arguments) {
  struct flow* flow = new_flow(&arguments);

  if (!flow || sscanf(arguments, "%lld %lld", &flow->start_ns, &flow->stop_ns) != 2) return -EINVAL;
  return start_threads(write_tcp, discard, flow);
}

/* udp SENDER RECEIVER PACKET_BYTES START STOP RATE */
int udp_command(const char* arguments) {
  struct flow* flow = new_flow(&arguments);

  if (!flow || sscanf(arguments, "%lld %lld %llu", &flow->start_ns, &flow->stop_ns, &flow->rate_bps) != 3)
    return -EINVAL;
  return flow->rate_bps ? start_threads(write_udp, discard, flow) : -EINVAL;
}

void traffic_finish(void) {
  if (!workload.reads) return;
  spool_flush(workload.writes);
  spool_flush(workload.reads);
  if (multipath_socket() && __mptcp_check_fallback(multipath_socket()))
    testbed_fail("the connection fell back to TCP", 0);
}
