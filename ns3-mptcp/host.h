// An ns-3 node with its IPv4 and TCP stack, and one interface.
#pragma once

#include <ns3/error-model.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-l3-protocol.h>
#include <ns3/ipv4-static-routing-helper.h>
#include <ns3/queue.h>
#include <ns3/rtt-estimator.h>
#include <ns3/simple-channel.h>
#include <ns3/simple-net-device.h>
#include <ns3/tcp-l4-protocol.h>
#include <ns3/tcp-socket-base.h>

#include <functional>
#include <utility>

namespace ns3mptcp {

class Host {
 public:
  using Output = std::function<void(const ns3::Ptr<ns3::Packet>&)>;

  // `output` gets each IP packet while the socket's call that sends it is still running.
  Host(ns3::Ipv4Address address, Output output)
      : node_(ns3::CreateObject<ns3::Node>()), device_(ns3::CreateObject<Device>(std::move(output))) {
    ns3::InternetStackHelper stack;
    stack.SetIpv6StackInstall(false);
    stack.SetRoutingHelper(ns3::Ipv4StaticRoutingHelper());
    stack.Install(node_);
    node_->AddDevice(device_);

    const auto ip = node_->GetObject<ns3::Ipv4>();
    const std::uint32_t interface = ip->AddInterface(device_);
    ip->AddAddress(interface, ns3::Ipv4InterfaceAddress(address, ns3::Ipv4Mask("/24")));
    ip->SetUp(interface);
  }

  [[nodiscard]] std::uint32_t id() const { return node_->GetId(); }

  void attach(ns3::TcpSocketBase& socket) const {
    socket.SetNode(node_);
    socket.SetTcp(node_->GetObject<ns3::TcpL4Protocol>());
    socket.SetRtt(ns3::CreateObject<ns3::RttMeanDeviation>());
  }

  // The running event must have id() as its context.
  void input(const ns3::Ptr<ns3::Packet>& packet) const {
    device_->Receive(packet, ns3::Ipv4L3Protocol::PROT_NUMBER, ns3::Mac48Address(), ns3::Mac48Address());
  }

 private:
  class Device : public ns3::SimpleNetDevice {
   public:
    explicit Device(Output output) : output_(std::move(output)) {}

    bool NeedsArp() const override { return false; }

    bool Send(ns3::Ptr<ns3::Packet> packet, const ns3::Address& /*to*/, std::uint16_t /*protocol*/) override {
      output_(packet);
      return true;
    }

   private:
    Output output_;
  };

  ns3::Ptr<ns3::Node> node_;
  ns3::Ptr<Device> device_;
};

}  // namespace ns3mptcp
