#pragma once

#include <any>
#include <functional>
#include <memory>
#include <string>

#include "base/parallel.hpp"

// Saving round trips in code that reads one thing after another. A use case starts early what it
// expects to need, and the code that needs it finds the reply. A wrong guess costs only a request.
namespace slipway {

// While one lasts, equal reads share one reply, on its thread and in the tasks that that runs
// together. A write ends the sharing of all that was read before it. One within another adds
// nothing. Nothing that waits for a change may be done in it, except by `poll_until` or a watch.
class SharedReads {
 public:
  SharedReads();
  // Waits for what was started ahead.
  ~SharedReads();
  SharedReads(const SharedReads&) = delete;
  SharedReads& operator=(const SharedReads&) = delete;

  struct Replies;
  // How a thread reads. The default shares nothing.
  struct Manner {
    Replies* replies = nullptr;
    bool is_ahead = false;
  };
  static Manner manner();

  // Sets this thread's manner for as long as it lasts.
  class Adopting {
   public:
    explicit Adopting(Manner adopted);
    ~Adopting();
    Adopting(const Adopting&) = delete;
    Adopting& operator=(const Adopting&) = delete;

   private:
    Manner before_;
  };

  // For a write that has been sent, and for a plan that has turned out stale.
  static void forget();

  // `read`, or an earlier one with that key. A reply that `is_bulky` is kept only until it is used.
  static std::any share(const std::string& key, const std::function<std::any()>& read,
                        const std::function<bool(const std::any&)>& is_bulky = {});

 private:
  std::unique_ptr<Replies> own_;
};

// Within a SharedReads, starts `read` on a thread, for the sake of its replies. It may outlive its
// caller's variables. Its warnings and its failure are left for the real read to meet.
void read_ahead(Task read);

}  // namespace slipway
