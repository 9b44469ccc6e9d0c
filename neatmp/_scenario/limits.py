"""What a scenario may ask of an engine. docs/scenarios.md lists these."""

from neatmp._scenario.units import SECOND

MAX_LINKS = 128
MAX_LINKS_PER_FLOW = 8
MAX_CROSS_FLOWS = 64
MAX_EVENTS = 10_000
MAX_CHANGES = 100_000  # events x the links and registers that they name
MAX_FOREACH_MATCHES = 1_000

MAX_QUEUE_PACKETS = 100_000
MIN_MSS, MAX_MSS = 200, 8_900  # a full packet fits into a jumbo frame
REGISTERS = 32
MAX_TAG = 31  # the kernel keeps 5 bits
MAX_TAGS = 1_000
MAX_WRITE_BYTES = 1 << 30
MAX_PAGE_OBJECTS = 10_000
MAX_REQUESTS = 1_000_000  # per simulation
MAX_COST = 1e9
MAX_SIGNAL = 200  # either way, as in progmp/signal_level.h

MIN_RATE_BPS, MAX_RATE_BPS = 1e3, 100e9

MAX_TRACE_NS = 24 * 3600 * SECOND
MAX_TRACE_STEPS = 2_000_000
MAX_MAHIMAHI_LINES = 10_000_000
MAX_LOG_LINES = 500_000
MAX_LOG_LINE_CHARACTERS = 2_000

MAX_PACKETS = 20_000_000  # per simulation; the same for the application's writes, and for the trace steps passed
MAX_VARIATION_STEPS = 1_000_000  # of delay and loss, per simulation
MAX_PACKETS_IN_TRANSIT = 1_000_000  # on one link
