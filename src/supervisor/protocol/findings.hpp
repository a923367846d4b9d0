#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/protocol/messages.hpp"

namespace slipway::supervisor {

// The faults of one attempt, on one clock. It keeps only a few, however many workers fail.
class Findings {
 public:
  // `lead` is how much sooner than it was noticed a fault of the infrastructure may have begun.
  explicit Findings(Millis lead) : lead_(lead) {}

  // A worker's later word replaces its earlier one.
  void add(const Fault& fault);

  // The earliest fault that has a code.
  const std::optional<Fault>& deciding() const { return deciding_; }

  // Whether a worker met something that an earlier attempt left, and new pods would not have.
  bool suggest_leftovers() const;

  // Sets its `failure` and `others`.
  void name_in(Attempt& attempt) const;

 private:
  struct Entry {
    Fault fault;
    // Equal for failures that differ only in their numbers.
    std::string gist;
  };

  Time onset(const Failure& failure, Time time) const;
  void keep(std::vector<Entry>& entries, const Fault& fault) const;
  bool is_credible(const Fault& guess, const Progress& progress) const;

  Millis lead_;
  std::optional<Fault> deciding_;
  std::vector<Entry> known_;
  std::vector<Entry> guessed_;
};

}  // namespace slipway::supervisor
