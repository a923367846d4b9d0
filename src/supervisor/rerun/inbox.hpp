#pragma once

#include <optional>
#include <span>
#include <string>

#include "supervisor/rerun/bundle.hpp"
#include "supervisor/system.hpp"

// New code reaches a supervisor only through its own container's files, and never through its port.
// Sending any therefore takes the right to run programs in that container.
namespace slipway::supervisor {

// The supervisor's side.
class Inbox {
 public:
  // `program` is this program's own path. `stored` is where a rerun leaves its bundle for new pods.
  Inbox(std::string state_folder, std::string program, const std::string& stored);

  // Of that bundle; 0 if there was none.
  int first_revision() const { return first_revision_; }

  // Puts a revision's files in place, and returns it without them. Throws std::runtime_error.
  const Bundle& take_up(int revision);
  // Tells the senders that its command has started.
  void announce();

  void wake_for(Wakers& wakers) const { wakers.add(bell_.get(), POLLIN); }
  // The newest revision that has just come.
  std::optional<int> pump(const Wakers& wakers);

 private:
  void apply(std::string_view packed);

  std::string folder_;
  std::string program_;
  int first_revision_ = 0;
  Bundle current_;
  // A hash of each entry that has been put in place, by its path.
  std::map<std::string, std::size_t> applied_;
  OwnedFd bell_;
};

// The sender's side. Throws an exception whose text says what is wrong. The words are one of:
//   check STATE [ROOT]  prints the revision that runs, if a rerun could follow
//   send STATE SECONDS  hands over the bundle on stdin, and waits that long for it to run
//   unpack FILE         only puts a bundle's files in place
void serve_rerun(std::span<const std::string> words);

}  // namespace slipway::supervisor
