// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A route is the links that one subflow or cross flow crosses. Each flow has a veth pair of its own, with a qdisc on
 * either end: `testbed_data` sends packets through the route's links, and `testbed_acks` delays them or sends them
 * through the links' return links. A qdisc's handle is its route's number, from 1.
 */
#include <linux/udp.h>
#include <net/pkt_sched.h>
#include <net/tcp.h>

#include "testbed.h"

/* One end of a route's TCP connection, and a count of its that goes on when the tunnel replaces the connection. */
struct end {
  struct sock* sk;
  u64 (*count)(const struct tcp_sock* tp);
  u64 seen, total; /* the socket's count when it was last read, and the route's */
};

struct route {
  struct link *links[MAX_HOPS], *return_links[MAX_HOPS]; /* both from the sender on */
  u32 hops;
  u32 window_bytes;
  struct Qdisc *data_qdisc, *acks_qdisc;
  struct delay_line handshake, acks;
  struct end sender, receiver;

  bool is_udp;
  u64 bytes_sent, bytes_arrived, packets_arrived, delay_sum_ns;
  u64 rtt_sum_us8, rtt_samples;
};

static struct route* routes[MAX_ROUTES];
static unsigned int route_count, first_return_link;

static struct route* route_of(struct sk_buff* skb) { return routes[journey_of(skb)->route]; }

static bool is_tcp(const struct sk_buff* skb) { return ip_hdr(skb)->protocol == IPPROTO_TCP; }

static u32 payload_bytes(const struct sk_buff* skb) {
  return skb->len - skb_transport_offset(skb) - (is_tcp(skb) ? tcp_hdrlen(skb) : sizeof(struct udphdr));
}

static u64 retransmissions(const struct tcp_sock* tp) { return tp->total_retrans; }

static u64 bytes_received(const struct tcp_sock* tp) { return tp->bytes_received; }

/* A reset clears the socket's count. */
static u64 counted(struct end* end) {
  u64 count = end->sk ? end->count(tcp_sk(end->sk)) : 0;

  if (count > end->seen) end->total += count - end->seen;
  end->seen = count;
  return end->total;
}

static void hand_to_device(struct Qdisc* qdisc, struct sk_buff* skb) {
  qdisc_enqueue_tail(skb, qdisc);
  __netif_schedule(qdisc);
}

static void deliver_data(struct sk_buff* skb, s64 now) {
  struct route* route = route_of(skb);
  u32 payload = payload_bytes(skb);

  if (payload && testbed_measuring(now)) {
    route->bytes_arrived += payload;
    route->packets_arrived++;
    route->delay_sum_ns += now - journey_of(skb)->sent_ns;
  }
  hand_to_device(route->data_qdisc, skb);
}

static void deliver_ack(struct sk_buff* skb, s64 now) {
  struct route* route = route_of(skb);

  if (route->sender.sk && route->packets_arrived && testbed_measuring(now)) {
    route->rtt_sum_us8 += tcp_sk(route->sender.sk)->srtt_us;
    route->rtt_samples++;
  }
  hand_to_device(route->acks_qdisc, skb);
}

void route_forward(struct sk_buff* skb, s64 now) {
  struct route* route = route_of(skb);
  u8 hop = journey_of(skb)->hops_done++;
  bool is_ack = journey_of(skb)->is_ack;

  if (hop < route->hops) {
    link_send(is_ack ? route->return_links[route->hops - 1 - hop] : route->links[hop], skb, now);
  } else if (is_ack) {
    deliver_ack(skb, now);
  } else {
    deliver_data(skb, now);
  }
}

/*
 * Takes the packet off its socket's account at once, as an interface much faster than the path would. Otherwise TCP
 * small queues would take the whole route for the sender's own queue.
 */
static struct route* begin_journey(struct sk_buff* skb, const struct Qdisc* qdisc, s64 now) {
  struct journey* journey = journey_of(skb);

  skb_orphan(skb);
  journey->route = (TC_H_MAJ(qdisc->handle) >> 16) - 1;
  journey->hops_done = 0;
  journey->is_ack = qdisc == route_of(skb)->acks_qdisc;
  journey->sent_ns = now;
  return route_of(skb);
}

static struct sock* established_tcp_socket(const struct sk_buff* skb) {
  return skb->sk && is_tcp(skb) && skb->sk->sk_state == TCP_ESTABLISHED ? skb->sk : NULL;
}

static void remember(struct end* end, struct sock* sk) {
  counted(end);
  if (!sk || sk == end->sk) return;
  if (end->sk) end->seen = end->count(tcp_sk(sk));
  sock_hold(sk);
  end->sk = sk;
}

/* Leaves out the handshakes: a SYN whose answer takes over a second is sent again, and those of TLS have bytes. */
static void count_from_now(struct end* end) {
  counted(end);
  end->total = 0;
}

static int enqueue_data(struct sk_buff* skb, struct Qdisc* qdisc, struct sk_buff** to_free) {
  struct route* route = *(struct route**)qdisc_priv(qdisc);
  s64 now = testbed_now();

  if (skb->protocol != htons(ETH_P_IP)) return qdisc_drop(skb, qdisc, to_free);
  if (skb_is_gso(skb)) testbed_fail("a link was given several packets as one", -EMSGSIZE);
  remember(&route->sender, established_tcp_socket(skb));
  if (!route->bytes_sent) {
    count_from_now(&route->sender);
    count_from_now(&route->receiver);
  }
  route->is_udp = !is_tcp(skb);
  if (now >= 0) route->bytes_sent += payload_bytes(skb);
  begin_journey(skb, qdisc, now);
  if (route->bytes_sent) {
    route_forward(skb, now);
    return NET_XMIT_SUCCESS;
  }
  /* A handshake meets neither queues nor loss, so that a subflow joins when the scenario says. */
  for (u32 hop = 0; hop < route->hops; hop++) {
    now += link_handshake_ns(route->links[hop], ip_bytes(skb));
  }
  delay_line_add(&route->handshake, skb, now);
  return NET_XMIT_SUCCESS;
}

/* Linux's window is a changing share of its buffer. The buffer is made ample, and the window is capped here. */
static void cap_window(struct sk_buff* skb, const struct sock* sk, u32 window_bytes) {
  struct tcphdr* header = tcp_hdr(skb);
  u32 unit_bytes = sk ? 1U << tcp_sk(sk)->rx_opt.rcv_wscale : 1;

  header->window = htons(min_t(u32, ntohs(header->window), DIV_ROUND_UP(window_bytes, unit_bytes)));
}

static int enqueue_ack(struct sk_buff* skb, struct Qdisc* qdisc, struct sk_buff** to_free) {
  struct route* route = *(struct route**)qdisc_priv(qdisc);
  s64 now = testbed_now();
  s64 due_ns = now;

  if (skb->protocol != htons(ETH_P_IP) || !is_tcp(skb)) return qdisc_drop(skb, qdisc, to_free);
  remember(&route->receiver, established_tcp_socket(skb));
  cap_window(skb, established_tcp_socket(skb), route->window_bytes);
  begin_journey(skb, qdisc, now);
  if (first_return_link && route->bytes_sent) {
    route_forward(skb, now);
    return NET_XMIT_SUCCESS;
  }
  for (u32 hop = 0; hop < route->hops; hop++) due_ns += link_return_delay_ns(route->links[hop], now);
  delay_line_add(&route->acks, skb, due_ns);
  return NET_XMIT_SUCCESS;
}

static int attach(struct Qdisc* qdisc, struct nlattr* options, struct netlink_ext_ack* extack) {
  u32 number = (TC_H_MAJ(qdisc->handle) >> 16) - 1;

  if (number >= route_count) return -ENOENT;
  *(struct route**)qdisc_priv(qdisc) = routes[number];
  *(qdisc->enqueue == enqueue_data ? &routes[number]->data_qdisc : &routes[number]->acks_qdisc) = qdisc;
  qdisc_refcount_inc(qdisc); /* packets on their way may outlive the interface */
  return 0;
}

/* returns FIRST: in the routes that follow, the ACKs of link n cross the link FIRST + n. */
int returns_command(const char* arguments) { return kstrtouint(arguments, 10, &first_return_link); }

/* route WINDOW LINK...: the next route. */
int route_command(const char* arguments) {
  struct route* route = route_count < MAX_ROUTES ? kzalloc(sizeof(*route), GFP_KERNEL) : NULL;
  u32* numbers __free(kvfree) = NULL;
  int count = parse_numbers(arguments, &numbers);

  if (!route) return -ENOMEM;
  if (count < 2 || count > MAX_HOPS + 1) return -EINVAL;
  route->window_bytes = numbers[0];
  route->sender.count = retransmissions;
  route->receiver.count = bytes_received;
  for (; route->hops < count - 1; route->hops++) {
    route->links[route->hops] = link_numbered(numbers[route->hops + 1]);
    route->return_links[route->hops] = link_numbered(first_return_link + numbers[route->hops + 1]);
    if (!route->links[route->hops] || !route->return_links[route->hops]) return -ENOENT;
  }
  delay_line_init(&route->handshake, deliver_data);
  delay_line_init(&route->acks, deliver_ack);
  routes[route_count++] = route;
  return 0;
}

void routes_report(struct spool* report) {
  spool_printf(report, "\"routes\":[");
  for (unsigned int i = 0; i < route_count; i++) {
    struct route* route = routes[i];
    u64 delivered = route->is_udp ? route->bytes_arrived : counted(&route->receiver);

    spool_printf(report, "%s{\"bytes_sent\":%llu,\"bytes_delivered\":%llu,\"retransmissions\":%llu,", i ? "," : "",
                 route->bytes_sent, route->bytes_sent ? delivered : 0, counted(&route->sender));
    spool_printf(report, "\"packets_arrived\":%llu,\"delay_sum_ns\":%llu,\"rtt_sum_us8\":%llu,\"rtt_samples\":%llu}",
                 route->packets_arrived, route->delay_sum_ns, route->rtt_sum_us8, route->rtt_samples);
  }
  spool_printf(report, "],");
}

#define ROUTE_QDISC(name, enqueue_function) \
  {                                         \
      .id = (name),                         \
      .priv_size = sizeof(struct route*),   \
      .init = attach,                       \
      .enqueue = (enqueue_function),        \
      .dequeue = qdisc_dequeue_head,        \
      .peek = qdisc_peek_head,              \
      .reset = qdisc_reset_queue,           \
  }

static struct Qdisc_ops data_qdisc_ops = ROUTE_QDISC("testbed_data", enqueue_data);
static struct Qdisc_ops acks_qdisc_ops = ROUTE_QDISC("testbed_acks", enqueue_ack);

static int __init routes_init(void) {
  BUILD_BUG_ON(sizeof(struct journey) > sizeof_field(struct sk_buff, cb));
  return register_qdisc(&data_qdisc_ops) ?: register_qdisc(&acks_qdisc_ops);
}
late_initcall(routes_init);
