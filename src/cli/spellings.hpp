#pragma once

#include <map>
#include <optional>

#include "cli/command.hpp"

namespace slipway::cli {

// The ways in which one command's flags may be typed. It points into `flags`.
class Spellings {
 public:
  Spellings(const std::string& command, const Flags& flags);

  // Null unless that is a whole spelling, such as "--force", "--quiet" or "--no-quiet".
  const Flag* flag(const std::string& spelling) const;
  bool is_xpks(const std::string& spelling) const;

  // The whole spelling that `typed` stands for, as argparse would find it. xpk's flags are tried
  // alone first, so that no flag of ours can spoil an abbreviation in an old script.
  // Throws a usage error if there is none, or several.
  std::string complete(const std::string& typed) const;

  // The spelling that follows other text in `word` with no space between, as "--zone" does in
  // "demo--zone=us-east5-a".
  std::optional<std::string> glued_in(const std::string& word) const;

 private:
  std::string command_;
  std::map<std::string, const Flag*> flags_;
  std::vector<std::string> xpks_;
};

Error run_together_error(const std::string& word, const std::string& spelling);

}  // namespace slipway::cli
