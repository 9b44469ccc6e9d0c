"""What the engines `mininet` and `tunnel` share: two Mininet hosts in the guest kernel, and kernel/testbed/."""
