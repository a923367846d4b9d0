#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace slipway::image {

// The rules of a .dockerignore file. Paths are relative to the folder that holds it.
class IgnoreRules {
 public:
  explicit IgnoreRules(std::string_view file_text);

  bool ignores(const std::string& path) const;

  // Whether a "!" rule could bring back something inside this ignored folder.
  bool may_keep_something_in(const std::string& folder) const;

 private:
  struct Rule {
    std::vector<std::string> parts;
    bool keeps = false;
  };
  std::vector<Rule> rules_;
};

}  // namespace slipway::image
