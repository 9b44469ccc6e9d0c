#include "tunnel/files.h"

#include <cstdio>

#include "tunnel/errors.h"
#include "tunnel/loop.h"

namespace tunnel {
namespace {

using File = Owned<FILE, std::fclose>;

// Keys and programs are ASCII but for comments and strings, so any other character may become a question mark.
std::string from_utf16(std::string_view bytes, std::size_t low_byte) {
  std::string text;
  for (std::size_t unit = 2; unit + 1 < bytes.size(); unit += 2) {
    const bool ascii = bytes[unit + 1 - low_byte] == 0 && static_cast<unsigned char>(bytes[unit + low_byte]) < 0x80;
    text += ascii ? bytes[unit + low_byte] : '?';
  }
  return text;
}

}  // namespace

std::string read_text(const std::string& file, std::size_t max_bytes) {
  const File stream(std::fopen(file.c_str(), "rbe"));
  std::string bytes(max_bytes + 1, 0);
  if (stream) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0) throw InputError("cannot read " + quote(file) + ": " + error_text());
  if (bytes.size() > max_bytes) {
    throw InputError(quote(file) + " is longer than " + std::to_string(max_bytes) + " bytes: is it the right file?");
  }
  if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes, 0);
  if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes, 1);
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
