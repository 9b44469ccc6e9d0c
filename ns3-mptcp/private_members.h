// The few private members of ns-3.44 that Linux's loss recovery has to reach. TcpTxBuffer can mark only its first
// segment lost, TcpLinuxReno keeps its credit across a loss, and TcpRateLinux keeps its sample across ACKs.
#pragma once

#include <ns3/tcp-linux-reno.h>
#include <ns3/tcp-rate-ops.h>
#include <ns3/tcp-tx-buffer.h>

namespace ns3mptcp::members {

// Access rules do not apply to the arguments of an explicit instantiation, which here defines pointer_to(Key).
template <typename Key, auto Member>
struct Expose {
  friend constexpr auto pointer_to(Key /*key*/) { return Member; }
};

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <int Number>
struct Key {
  friend constexpr auto pointer_to(Key key);
};
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

template struct Expose<Key<0>, &ns3::TcpTxItem::m_startSeq>;
template struct Expose<Key<1>, &ns3::TcpTxItem::m_lost>;
template struct Expose<Key<2>, &ns3::TcpTxBuffer::m_lostOut>;
template struct Expose<Key<3>, &ns3::TcpTxBuffer::m_retrans>;
template struct Expose<Key<4>, &ns3::TcpLinuxReno::m_cWndCnt>;
template struct Expose<Key<5>, &ns3::TcpTxItem::m_lastSent>;
template struct Expose<Key<6>, &ns3::TcpRateLinux::m_rateSample>;

inline constexpr auto kSequence = pointer_to(Key<0>{});
inline constexpr auto kIsLost = pointer_to(Key<1>{});
inline constexpr auto kLostCount = pointer_to(Key<2>{});
inline constexpr auto kRetransmittedCount = pointer_to(Key<3>{});
inline constexpr auto kRenoCredit = pointer_to(Key<4>{});
inline constexpr auto kLastSent = pointer_to(Key<5>{});
inline constexpr auto kRateSample = pointer_to(Key<6>{});

}  // namespace ns3mptcp::members
