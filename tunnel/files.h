// Small files, read and written whole.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tunnel {

// Without its byte-order mark. Throws InputError.
std::string read_text(const std::string& file, std::size_t max_bytes);

// A reader sees the old content or the new. Throws std::system_error.
void replace_file(const std::filesystem::path& file, std::string_view content);

}  // namespace tunnel
