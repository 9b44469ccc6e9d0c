#include "neat/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>

namespace neat {
namespace {

constexpr size_t kMaxWordsPerLine = 64;
constexpr size_t kMaxQuotedLength = 40;
constexpr std::string_view kSpaces = " \t\r\f\v";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// The length of the separator that the text starts with, or 0. `name = 1` and `name: 1` read as `name 1`.
size_t separator_length(std::string_view text) {
  if (text.starts_with(kNoBreakSpace)) return kNoBreakSpace.size();
  return kSpaces.find(text[0]) != std::string_view::npos || text[0] == '=' || text[0] == ':' ? 1 : 0;
}

bool starts_line_comment(std::string_view text) { return text[0] == '#' || text.starts_with("//"); }

std::optional<double> parse_real(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
#ifdef __cpp_lib_to_chars
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  const bool whole = error == std::errc() && end == word.data() + word.size();
#else  // Older releases of libc++ read no reals with from_chars.
  const std::string terminated(word);
  char* end = nullptr;
  value = std::strtod(terminated.c_str(), &end);
  const bool whole = !word.empty() && end == terminated.c_str() + terminated.size();
#endif
  if (!whole || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace

bool Reader::next() {
  words_.clear();
  comment_.clear();
  while (!rest_.empty() && (rest_[0] != '\n' || words_.empty())) {
    if (rest_[0] == '\n') {
      ++line_;
      rest_.remove_prefix(1);
    } else if (const size_t length = separator_length(rest_); length > 0) {
      rest_.remove_prefix(length);
    } else if (starts_line_comment(rest_)) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (rest_.starts_with("/*")) {
      const int first_line = line_;
      read_block_comment();
      if (line_ > first_line && !words_.empty()) break;
    } else {
      read_word();
    }
  }
  keyword_ = words_.empty() ? "" : lower_case(words_[0]);
  return !words_.empty();
}

void Reader::read_block_comment() {
  const size_t end = rest_.find("*/", 2);
  if (end == std::string_view::npos) throw FormatError("this comment never ends", "close it with */", line_);
  const std::string_view body = rest_.substr(2, end - 2);
  if (words_.empty()) comment_.append(body).push_back('\n');
  line_ += static_cast<int>(std::count(body.begin(), body.end(), '\n'));
  rest_.remove_prefix(end + 2);
}

void Reader::read_word() {
  if (words_.empty()) record_line_ = line_;
  if (words_.size() == kMaxWordsPerLine) fail("this line has too many fields", "write one record on each line");
  size_t length = 1;
  for (; length < rest_.size(); ++length) {
    const std::string_view tail = rest_.substr(length);
    if (tail[0] == '\n' || separator_length(tail) > 0 || starts_line_comment(tail) || tail.starts_with("/*")) break;
  }
  words_.push_back(rest_.substr(0, length));
  rest_.remove_prefix(length);
}

std::string_view Reader::word(size_t index, std::string_view name) const {
  if (index >= words_.size()) {
    fail("the line ends before the " + std::string(name), "add the " + std::string(name) + " after a space");
  }
  return words_[index];
}

double Reader::real(size_t index, std::string_view name) const {
  const std::string_view text = word(index, name);
  const std::optional<double> value = parse_real(text);
  if (!value) {
    fail("the " + std::string(name) + " is " + quote(text) + ", which is not a finite number",
         "write a number such as 0.25, with a decimal point and no commas");
  }
  return *value;
}

int Reader::integer(size_t index, std::string_view name, int lowest, int highest) const {
  const std::optional<double> value = parse_real(word(index, name));
  if (!value || *value < lowest || *value > highest || *value != std::floor(*value)) {
    fail("the " + std::string(name) + " cannot be " + quote(words_[index]),
         "write a whole number from " + std::to_string(lowest) + " to " + std::to_string(highest));
  }
  return static_cast<int>(*value);
}

uint64_t Reader::bits(size_t index, std::string_view name) const {
  const std::string_view text = word(index, name);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("the " + std::string(name) + " cannot be " + quote(text), "write a whole number of at most 64 bits");
  }
  return value;
}

bool Reader::flag(size_t index, std::string_view name) const {
  const std::string text = lower_case(word(index, name));
  if (text == "true" || text == "false") return text == "true";
  return integer(index, name, 0, 1) == 1;
}

void Reader::fail(const std::string& cause, const std::string& fix) const {
  throw FormatError(cause, fix, record_line_);
}

std::string format_real(double value) {
  std::array<char, 32> text{};
  char* const last = text.data() + text.size();
  // Whole numbers take no exponent, which the original reader would not accept in an id.
  const bool whole = std::abs(value) < 1e15 && value == std::floor(value);
  char* const end = whole ? std::to_chars(text.data(), last, value, std::chars_format::fixed).ptr
                          : std::to_chars(text.data(), last, value).ptr;
  return {text.data(), end};
}

std::string quote(std::string_view word) {
  std::string text(word.substr(0, kMaxQuotedLength));
  std::replace_if(text.begin(), text.end(), [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return "'" + text + (word.size() > kMaxQuotedLength ? "...'" : "'");
}

std::string lower_case(std::string_view word) {
  std::string text(word);
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

std::string trim_lines(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find(kNoBreakSpace)) != std::string_view::npos;) {
    plain.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(at + kNoBreakSpace.size());
  }
  text = plain.append(text);
  std::string trimmed;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const size_t first = line.find_first_not_of(kSpaces);
    if (first == std::string_view::npos) continue;
    if (!trimmed.empty()) trimmed += '\n';
    trimmed += line.substr(first, line.find_last_not_of(kSpaces) - first + 1);
  }
  return trimmed;
}

}  // namespace neat
