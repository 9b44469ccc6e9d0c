// SPDX-License-Identifier: GPL-2.0-or-later
// The syntax tree in Python. A Node is a view of the compiler's own tree.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "progmp/python/module.h"

extern "C" {
#include "progmp/syntax.h"
}

namespace nb = nanobind;
using namespace nb::literals;

namespace progmp::python {
namespace {

constexpr std::array kKinds = {"program",  "block",  "var",      "set",      "if",       "foreach", "return",   "push",
                               "set_user", "drop",   "penalize", "print",    "wake",     "state",   "name",     "def",
                               "number",   "string", "boolean",  "null",     "register", "builtin", "variable", "group",
                               "not",      "binary", "member",   "extremum", "call",     "lambda"};
constexpr std::array kTypes = {"none",    "null",     "integer", "boolean", "string",
                               "subflow", "subflows", "packet",  "packets"};
static_assert(kKinds.size() == SYNTAX_LAMBDA + 1 && kTypes.size() == TYPE_PACKETS + 1);

class Tree {
 public:
  explicit Tree(std::string source) : source_(std::move(source)) {}
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree() { progmp_arena_release(&arena_); }

  const progmp_node* Parse(progmp_dialect dialect) {
    arena_.allocator = mock::kHeap;
    progmp_tree tree;
    progmp_error error;
    if (!progmp_parse(source_.data(), source_.size(), dialect, &arena_, &tree, &error)) RaiseCompileError(error);
    line_starts_.push_back(source_.starts_with("\xEF\xBB\xBF") ? 1 : 0);
    uint32_t characters = 0;
    for (size_t i = 0; i <= source_.size(); i++) {
      offsets_.push_back(characters);
      characters += (source_[i] & 0xC0) != 0x80;
      if (source_[i] == '\n' || (source_[i] == '\r' && source_[i + 1] != '\n')) line_starts_.push_back(characters);
    }
    return tree.root;
  }

  // Python indexes characters, not bytes.
  uint32_t Offset(const char* at) const { return offsets_[at - source_.data()]; }
  size_t Line(const char* at) const {
    return std::ranges::upper_bound(line_starts_, Offset(at)) - line_starts_.begin();
  }
  uint32_t Column(const char* at) const { return Offset(at) - line_starts_[Line(at) - 1] + 1; }

 private:
  std::string source_;
  progmp_arena arena_{};
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> line_starts_;
};

struct Node {
  std::shared_ptr<const Tree> tree;
  const progmp_node* node;

  nb::str Text() const {
    const std::string_view token(node->token.text.start, node->token.text.length);
    constexpr std::array kUnnamed = {SYNTAX_BLOCK,    SYNTAX_IF,    SYNTAX_RETURN, SYNTAX_PUSH, SYNTAX_DROP,
                                     SYNTAX_PENALIZE, SYNTAX_PRINT, SYNTAX_WAKE,   SYNTAX_GROUP};
    if (std::ranges::count(kUnnamed, node->kind)) return nb::str("");
    return Decode(progmp_means(node, WORD_SET_USER) ? token.substr(std::string_view("SET_").size()) : token);
  }

  std::vector<Node> Children() const {
    if (node->kind == SYNTAX_CALL) return {{tree, node->first}};
    std::vector<Node> children;
    for (const progmp_node* child = node->first; child; child = child->sibling) children.push_back({tree, child});
    return children;
  }

  uint32_t Value() const {
    if (node->declaration && node->declaration->kind == SYNTAX_NAME) return node->declaration->value;
    constexpr std::array kNumbered = {SYNTAX_NAME,     SYNTAX_NUMBER, SYNTAX_BOOLEAN,
                                      SYNTAX_REGISTER, SYNTAX_SET,    SYNTAX_SET_USER};
    return std::ranges::count(kNumbered, node->kind) || progmp_means(node, WORD_USER) ? node->value : 0;
  }

  std::optional<uint32_t> Declaration() const {
    return node->declaration ? std::optional(node->declaration->index) : std::nullopt;
  }
};

Node Parse(const nb::str& source, bool portable) {
  auto tree = std::make_shared<Tree>(Encode(source));
  const progmp_node* root = tree->Parse(Dialect(portable));
  return {std::move(tree), root};
}

}  // namespace

void BindTree(nb::module_& module) {
  nb::class_<Node>(module, "Node")
      .def_prop_ro("kind", [](const Node& self) { return kKinds[self.node->kind]; })
      .def_prop_ro("text", &Node::Text)
      .def_prop_ro("children", &Node::Children, nb::rv_policy::move)
      .def_prop_ro("type", [](const Node& self) { return kTypes[self.node->type]; })
      .def_prop_ro("value", &Node::Value)
      .def_prop_ro("index", [](const Node& self) { return self.node->index; })
      .def_prop_ro("declaration", &Node::Declaration)
      .def_prop_ro("line", [](const Node& self) { return self.tree->Line(self.node->start); })
      .def_prop_ro("column", [](const Node& self) { return self.tree->Column(self.node->start); })
      .def_prop_ro("start", [](const Node& self) { return self.tree->Offset(self.node->start); })
      .def_prop_ro("end", [](const Node& self) { return self.tree->Offset(self.node->end); })
      .def_prop_ro("text_start", [](const Node& self) { return self.tree->Offset(self.node->token.text.start); })
      .def_prop_ro("text_end",
                   [](const Node& self) {
                     return self.tree->Offset(self.node->token.text.start + self.node->token.text.length);
                   })
      .def("__repr__",
           [](const Node& self) { return nb::str("<{} {!r}>").format(kKinds[self.node->kind], self.Text()); });
  module.def("parse", &Parse, "source"_a, "portable"_a = false);
}

}  // namespace progmp::python
