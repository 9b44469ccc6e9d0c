// What `status` shows.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "tunnel/session.h"

namespace tunnel {

using Json = nlohmann::ordered_json;

Json status_of(Endpoint& endpoint);
std::string status_text(const Json& status);

}  // namespace tunnel
