#include "supervisor/process/state_folder.hpp"

#include <sys/stat.h>

#include <cstdio>

#include "supervisor/system.hpp"

namespace slipway::supervisor {

// The command may have emptied /tmp, and without these files the wrapper would run it again.
void StateFolder::make() const {
  const std::string path = path_ + "/";
  for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;) {
    mkdir(path.substr(0, end).c_str(), 0755);
  }
}

bool StateFolder::write(const std::string& name, const std::string& text) const {
  make();
  return overwrite(path_ + "/" + name, text);
}

bool StateFolder::write_group(pid_t group) const {
  return write("result.new", "\n") && write("group", std::to_string(group) + "\n");
}

void StateFolder::write_result(const Outcome& outcome) const {
  const std::string text =
      std::to_string(outcome.command_code) + (outcome.have_all_finished ? " 1\n" : " 0\n");
  if (!write("result.new", text)) return;
  std::rename((path_ + "/result.new").c_str(), (path_ + "/result").c_str());
}

}  // namespace slipway::supervisor
