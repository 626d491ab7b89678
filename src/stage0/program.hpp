// Loads a file and all that it imports, and knows what their top-level names mean.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "parser.hpp"

namespace twill::stage0 {

struct File;

/// A Let, a Function, a Case, or an Import with an alias.
struct Declaration {
  const File* file;
  const Node* node;
};

struct File {
  std::string name;
  std::string source;
  std::vector<Token> tokens = {};
  std::vector<Node> statements = {};
  std::map<std::string_view, const Node*> declared = {};
  std::vector<const File*> plain_imports = {};
};

/// Runs `step`, and turns a Fault into an Error that names the file.
template <class Step>
auto in_file(std::string_view name, Step step) {
  try {
    return step();
  } catch (const Fault& fault) {
    fail(name, ":", fault.at.line, ":", fault.at.column, ": error: ", fault.message);
  }
}

class Program {
 public:
  using Library = std::function<std::optional<std::string>(std::string_view name)>;

  Program(Library library, const std::string& entry_name, const std::string& source) : library_(std::move(library)) {
    load(entry_name, source);
  }

  /// The entry comes first.
  const std::deque<File>& files() const { return files_; }

  const File* file_named(std::string_view name) const {
    const auto found = std::ranges::find(files_, name, &File::name);
    return found == files_.end() ? nullptr : &*found;
  }

  /// Among the file's own names, and then those that its plain imports bring.
  static std::optional<Declaration> find(const File& file, std::string_view name) {
    std::set<const File*> seen;
    return find(file, name, seen);
  }

  /// The enum cases of all files are visible everywhere.
  std::optional<Declaration> find_case(std::string_view name) const {
    for (const File& file : files_) {
      const auto found = file.declared.find(name);
      if (found != file.declared.end() && found->second->form == Form::Case) return Declaration{&file, found->second};
    }
    return std::nullopt;
  }

 private:
  static std::optional<Declaration> find(const File& file, std::string_view name, std::set<const File*>& seen) {
    if (!seen.insert(&file).second) return std::nullopt;
    if (file.declared.contains(name)) return Declaration{&file, file.declared.at(name)};
    for (auto imported = file.plain_imports.rbegin(); imported != file.plain_imports.rend(); ++imported) {
      if (const auto found = find(**imported, name, seen)) return found;
    }
    return std::nullopt;
  }

  const File& load(const std::string& name, const std::string& source) {
    File& file = files_.emplace_back(File{name, source});
    in_file(name, [&] {
      file.tokens = Lexer(file.source).tokens();
      file.statements = Parser(file.tokens).file().parts;
      for (const Node& statement : file.statements) declare(file, statement);
    });
    return file;
  }

  void declare(File& file, const Node& node) {
    if (node.form == Form::Enum) {
      for (const Node& member : node.parts) declare(file, member);
    } else if (node.form == Form::Let || node.form == Form::Function || node.form == Form::Case) {
      if (!file.declared.emplace(node.text(), &node).second) reject(node.token->at, node.text(), " is declared twice");
    } else if (node.form == Form::Import) {
      const File& imported = import(*node.token);
      if (node.parts.empty()) file.plain_imports.push_back(&imported);
      if (!node.parts.empty()) file.declared[node[0].text()] = &node;
    }
  }

  const File& import(const Token& path) {
    if (const File* known = file_named(path.value)) return *known;
    const auto source = library_(path.value);
    if (!source) reject(path.at, "the library has no module ", path.text);
    return load(path.value, *source);
  }

  Library library_;
  std::deque<File> files_;
};

}  // namespace twill::stage0
