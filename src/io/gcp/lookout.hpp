#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "base/time.hpp"

namespace slipway::gcp {

// Lets one list serve all the threads that poll things of one collection, such as GKE's operations
// in a region. Safe from any thread.
class Lookout {
 public:
  // Gives a collection's entries. It may throw an Error.
  using List = std::function<Json(const std::string& collection)>;
  explicit Lookout(List list) : list_(std::move(list)) {}

  // One thread's wait for the thing at `path`.
  class Wait {
   public:
    Wait(Lookout& lookout, const std::string& path);
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait();

    // The thing, from a list that was asked for since the last look. Null if the caller must read
    // it itself: few others wait, the list cannot be had, or it does not have the thing.
    Json look();

   private:
    Lookout& lookout_;
    std::string collection_;
    std::string name_;
    // How many lists had been asked for at the last look.
    int lists_seen_ = 0;
  };

 private:
  struct Collection {
    int waits = 0;
    int lists_asked = 0;
    // Of the latest list, by name.
    std::map<std::string, Json> entries;
    std::optional<Stopwatch> since_failure;
  };

  List list_;
  // Held while a list is read, so that the others wait for it and send none.
  std::mutex mutex_;
  std::map<std::string, Collection> collections_;
};

}  // namespace slipway::gcp
