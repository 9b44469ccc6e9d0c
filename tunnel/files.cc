#include "tunnel/files.h"

#include <cstdio>

#include "tunnel/errors.h"
#include "tunnel/loop.h"

namespace tunnel {
namespace {

using File = Owned<FILE, std::fclose>;

}  // namespace

std::string read_text(const std::string& file, std::size_t max_bytes) {
  const File stream(std::fopen(file.c_str(), "rbe"));
  std::string bytes(max_bytes + 1, 0);
  if (stream) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0) throw InputError("cannot read " + quote(file) + ": " + error_text());
  if (bytes.size() > max_bytes) {
    throw InputError(quote(file) + " is longer than " + std::to_string(max_bytes) + " bytes: is it the right file?");
  }
  if (bytes.find('\0') != std::string::npos) throw InputError(quote(file) + " is UTF-16, or no text: save it as UTF-8");
  return bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes;
}

void replace_file(const std::filesystem::path& file, std::string_view content) {
  const std::string draft = file.string() + ".part";
  const File stream(std::fopen(draft.c_str(), "wbe"));
  const bool written = stream && std::fwrite(content.data(), 1, content.size(), stream.get()) == content.size() &&
                       std::fflush(stream.get()) == 0;
  check(written ? std::rename(draft.c_str(), file.c_str()) : -1, "cannot write " + quote(file.string()));
}

}  // namespace tunnel
