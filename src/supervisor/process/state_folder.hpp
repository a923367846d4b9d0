#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include "supervisor/protocol/member.hpp"

namespace slipway::supervisor {

// The files from which the wrapper learns whether the command has run, and how it ended.
class StateFolder {
 public:
  explicit StateFolder(std::string path) : path_(std::move(path)) {}

  void make() const;
  // Also takes room for the result, as the disk may be full by then.
  bool write_group(pid_t group) const;
  void write_result(const Outcome& outcome) const;

 private:
  bool write(const std::string& name, const std::string& text) const;

  std::string path_;
};

}  // namespace slipway::supervisor
