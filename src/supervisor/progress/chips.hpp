#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "supervisor/progress/activity.hpp"
#include "supervisor/progress/errand.hpp"

// Asking a worker's GPUs or TPUs whether they are at work.
namespace slipway::supervisor::progress {

// From nvidia-smi's rows of utilization.gpu and utilization.memory.
ChipState gpu_state_in(std::string_view rows);

// From the bytes that libtpu has sent so far. Absent until they hold an answer or a refusal.
std::optional<ChipState> tpu_state_in(std::string_view reply);

class Chips {
 public:
  // Finds out what there is to ask, and asks nothing yet.
  Chips();

  bool can_be_asked() const { return tpu_port_ || nvidia_smi_; }
  // Does nothing while an answer is awaited.
  void ask(Millis now);
  // The answer, once.
  std::optional<ChipState> answer(Millis now);
  void cancel() { errand_.reset(); }

 private:
  std::optional<int> tpu_port_;
  std::optional<std::string> nvidia_smi_;
  std::optional<Errand> errand_;
  Millis deadline_{};
};

}  // namespace slipway::supervisor::progress
