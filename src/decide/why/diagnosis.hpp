#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "decide/why/evidence.hpp"
#include "decide/why/signatures.hpp"

// Finding, in the end of one worker's log, what ended its program.
namespace slipway::why {

inline constexpr std::size_t most_lines_that_matter = 20;

struct Finding {
  // The most telling first.
  enum class Weight {
    // An exception that nothing caught.
    raised,
    // A line with the signature of a cause.
    stated,
    // A line with a symptom that points to one class.
    suggested,
    // An uncaught exception that is only a symptom.
    vague,
    // A traceback that the program printed itself, or that ended only a thread.
    caught,
    // A line with a symptom that could mean anything.
    noted,
    victim,
  };

  Weight weight = Weight::noted;
  // Null for an exception that matches none.
  const Signature* signature = nullptr;
  // "ValueError: no labels"; empty unless it is an exception.
  std::string exception;
  // As they were printed, but without a launcher's prefixes.
  std::vector<std::string> lines;
  Time time;

  bool is_cause() const { return weight <= Weight::stated; }
  bool is_victim() const { return weight == Weight::victim; }
  FailureClass failure_class() const {
    return signature != nullptr ? signature->failure_class : FailureClass::code;
  }
};

// Nothing if it shows no error, or only errors that the program outlived. Lines may have no times.
std::optional<Finding> diagnose(std::span<const PrintedLine> log);

std::vector<PrintedLine> without_times(const std::vector<std::string>& lines);

// A progress bar redraws itself after a carriage return.
std::string_view as_last_drawn(std::string_view line);

}  // namespace slipway::why
