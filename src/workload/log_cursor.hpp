#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace slipway::workload {

// Remembers how much of a container's log has been shown, so that a broken stream can be taken up
// again with no line lost or doubled. The kubelet can only resume from a whole second.
class LogCursor {
 public:
  // Call before each request. Returns its sinceTime, which is empty the first time.
  std::string resume();

  // Takes "TIMESTAMP text" and returns the text, unless it was shown before.
  std::optional<std::string_view> take(std::string_view line);

  bool has_read() const { return !second_.empty(); }

 private:
  std::string second_;
  std::size_t shown_in_second_ = 0;
  std::size_t to_skip_ = 0;
};

}  // namespace slipway::workload
