#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "supervisor/progress/sample.hpp"

// Learns from a command's output how often it makes progress. It is pure.
namespace slipway::supervisor::progress {

// The number in "step 12", "global_step=12", "'iteration': 12" and the like.
std::optional<std::int64_t> step_in(std::string_view line);

// A beat is a line that repeats an earlier one with other numbers.
class Pace {
 public:
  struct News {
    // Apart from complaints of waiting, which are what a stuck program prints.
    bool has_output = false;
    bool has_beat = false;
  };

  // Only keeps the end of it, so that a flood of output costs next to nothing.
  void add(std::string_view bytes, bool is_stderr, Millis now);
  // Reads what has been added since the last call.
  News digest();

  // The usual time between beats, once there have been enough of them for longer than `tick`.
  std::optional<Millis> interval(Millis tick) const;
  // For when the program that set the pace has gone.
  void forget();

  std::optional<std::int64_t> last_step() const { return last_step_; }
  // The last numbered step, or without any, the last beat of a pace.
  std::optional<Millis> last_progress() const { return last_progress_; }

 private:
  bool repeats_steadily() const;

  // Hashes of a line's letters, and of its figures.
  struct Shape {
    std::uint64_t words = 0;
    std::uint64_t figures = 0;
  };
  bool is_beat(std::string_view line);

  std::array<std::string, 2> unread_;
  // When the first and the last of it came.
  std::optional<Millis> first_unread_;
  Millis last_unread_{};
  std::array<Shape, 256> shapes_{};
  int step_beats_ = 0;
  int other_beats_ = 0;
  std::optional<Millis> first_beat_;
  std::optional<Millis> last_beat_;
  std::optional<Millis> last_progress_;
  // Between the last few digests that had a beat.
  std::vector<Millis> gaps_;
  std::optional<std::int64_t> last_step_;
};

}  // namespace slipway::supervisor::progress
