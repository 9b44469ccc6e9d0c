// The line-by-line text that genomes, parameters and saved populations share.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace neat {

struct FormatError : std::runtime_error {
  FormatError(const std::string& cause, std::string fix, int line = 0)
      : std::runtime_error(cause), fix(std::move(fix)), line(line) {}

  std::string fix;
  int line;  // 0 if no line is at fault
};

// Splits text into records, one to a line. Blank lines and comments (`/* */`, `//`, `#`) are skipped.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  // Moves to the next record; false at the end.
  bool next();

  int line() const { return record_line_; }
  const std::vector<std::string_view>& words() const { return words_; }
  // The first word, in lower case.
  const std::string& keyword() const { return keyword_; }
  // The `/* */` comments between the previous record and this one.
  const std::string& comment() const { return comment_; }

  // The word at `index`, which error messages call `name`.
  double real(size_t index, std::string_view name) const;
  int integer(size_t index, std::string_view name, int lowest, int highest) const;
  uint64_t bits(size_t index, std::string_view name) const;
  bool flag(size_t index, std::string_view name) const;

  [[noreturn]] void fail(const std::string& cause, const std::string& fix) const;

 private:
  std::string_view word(size_t index, std::string_view name) const;
  void read_block_comment();
  void read_word();

  std::string_view rest_;
  int line_ = 1;
  int record_line_ = 1;
  std::vector<std::string_view> words_;
  std::string keyword_;
  std::string comment_;
};

// The shortest text that reads back as the same number.
std::string format_real(double value);
// A word of the input, shortened and made printable, in quotes.
std::string quote(std::string_view word);
std::string lower_case(std::string_view word);
// The text's lines without the spaces around them, and without the blank ones. No-break spaces become spaces.
std::string trim_lines(std::string_view text);

// One record: the fields, separated by spaces, and a line end.
template <typename... Numbers>
std::string record(std::string_view keyword, Numbers... fields) {
  std::string text(keyword);
  ((text += ' ', text += format_real(static_cast<double>(fields))), ...);
  return text + '\n';
}

}  // namespace neat
